/*
 * Keeps what is attached in the kernel in line with a channel's rules. An update has two steps:
 * match the rules to classes of events, which changes nothing, and then attach and detach programs
 * until exactly those classes are recorded.
 */
#pragma once

#include "record/kernel/events/events.h"
#include "record/kernel/probes.h"
#include "record/recorder/source.h"

/* An enabled rule takes this class. */
struct class_match {
	uint32_t class_id;
	const struct rule *rule;
};

typedef VECTOR(struct class_match) class_match_vector;

struct kernel_rules;

/** Both must outlive it. */
struct kernel_rules *kernel_rules_new(const struct source *source, struct kernel_events *events);
void kernel_rules_free(struct kernel_rules *rules);

/** List what the channel's enabled rules take. Changes nothing in the kernel. */
struct error *kernel_rules_match(struct kernel_rules *rules, class_match_vector *matches);

/** Add to the period each call and event that the channel's rules take. */
void kernel_rules_cover(struct kernel_rules *rules, struct coverage_period *period);

/** Add the programs that kernel_rules_apply() would need for these. */
struct error *kernel_rules_list_programs(struct kernel_rules *rules,
					 const class_match_vector *matches, string_vector *names);

/** Call once, before kernel_rules_apply(). The probes must outlive the rules. */
void kernel_rules_set_probes(struct kernel_rules *rules, struct probes *probes);

/** Attach what is matched, and detach the rest. */
struct error *kernel_rules_apply(struct kernel_rules *rules, const class_match_vector *matches);

/** The total of attachment_missed_hits(). */
uint64_t kernel_rules_missed_hits(const struct kernel_rules *rules);
