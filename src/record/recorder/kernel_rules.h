/* Keeps what is attached in the kernel in line with a channel's rules. */
#pragma once

#include "record/kernel/events/events.h"
#include "record/kernel/probes.h"
#include "record/recorder/source.h"

/* An enabled rule takes this class. */
struct choice {
	uint32_t class_id;
	const struct rule *rule;
};

typedef VECTOR(struct choice) choice_vector;

struct kernel_rules;

/** All three must outlive it. */
struct kernel_rules *kernel_rules_new(const struct source *source, struct probes *probes,
				      struct kernel_events *events);
void kernel_rules_free(struct kernel_rules *rules);

/** List what the channel's enabled rules take. Changes nothing in the kernel. */
struct error *kernel_rules_choose(struct kernel_rules *rules, choice_vector *choices);

/** Add to the period each call and event that the channel's rules take. */
void kernel_rules_cover(struct kernel_rules *rules, struct coverage_period *period);

/** Attach what is chosen, and detach the rest. */
struct error *kernel_rules_apply(struct kernel_rules *rules, const choice_vector *choices);

/** The total of attachment_missed_hits(). */
uint64_t kernel_rules_missed_hits(const struct kernel_rules *rules);
