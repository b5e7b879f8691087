#include "record/recorder/kernel_rules.h"

#include "base/os/files.h"
#include "record/kernel/attachment.h"
#include "record/kernel/events/syscall_table.h"
#include "record/kernel/machine.h"
#include "record/kernel/unseen_io.h"

#include <bpf/libbpf.h>
#include <string.h>

/* Each attachment holds one or two descriptors, and the usual soft limit is 1024. */
#define MANY_MATCHES 256

static const char *const syscall_programs[] = { "syscall_exec", "syscall_exit", "syscall_enter" };

struct kernel_rules {
	const struct source *source;
	struct probes *probes;
	struct kernel_events *events;
	struct bpf_link *syscall_links[ARRAY_SIZE(syscall_programs)];
	int io_uring_link;	 /* attached along with those links; else -1 */
	uint32_t attached_limit; /* no class from here on has been attached */
	/* These two are by class. */
	struct attachment attachments[KERNEL_CLASS_LIMIT];
	bool is_left_out[KERNEL_CLASS_LIMIT];
};

struct kernel_rules *kernel_rules_new(const struct source *source, struct kernel_events *events)
{
	struct kernel_rules *rules = NEW(struct kernel_rules);
	rules->source = source;
	rules->events = events;
	rules->io_uring_link = -1;
	return rules;
}

void kernel_rules_set_probes(struct kernel_rules *rules, struct probes *probes)
{
	rules->probes = probes;
	for (uint32_t slot = 0; slot < SYSCALL_SLOTS; slot++)
		probes_control(probes)->syscall_rules[slot] = syscall_rule_for(slot);
}

void kernel_rules_free(struct kernel_rules *rules)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules->syscall_links); i++)
		bpf_link__destroy(rules->syscall_links[i]);
	auto_close(&rules->io_uring_link);
	attachments_close(rules->attachments, ARRAY_SIZE(rules->attachments));
	free(rules);
}

static struct error *match_function(struct kernel_events *events, const struct rule *rule,
				    class_vector *classes)
{
	AUTO_FREE char *entry = xasprintf("%s_entry", rule->pattern);
	AUTO_FREE char *leave = xasprintf("%s_return", rule->pattern);
	TRY(kernel_events_probe(events, FROM_KPROBE, entry, rule->location, classes));
	return kernel_events_probe(events, FROM_KRETPROBE, leave, rule->location, classes);
}

static struct error *match_rule(struct kernel_rules *rules, const struct rule *rule,
				class_vector *classes)
{
	if (rule->kind == RULE_SYSCALL)
		return syscall_match(rule->pattern, &rule->exclusions, classes);
	if (rule->kind == RULE_FUNCTION)
		return match_function(rules->events, rule, classes);
	if (rule->kind != RULE_TRACEPOINT)
		return kernel_events_probe(rules->events,
					   rule->kind == RULE_KPROBE ? FROM_KPROBE : FROM_UPROBE,
					   rule->pattern, rule->location, classes);

	AUTO(error_free) struct error *shortfall = NULL;
	TRY(kernel_events_match(rules->events, rule->pattern, &rule->exclusions, classes,
				&shortfall));
	if (shortfall)
		folder_warn(rules->source->folder,
			    "'%s' took only the main scheduler and interrupt events: %s",
			    rule->pattern, shortfall->message);
	return NULL;
}

/* One odd tracepoint among the many that a wildcard takes is left out, with a warning. */
static struct error *skip_if_wildcard(struct kernel_rules *rules, struct class_match match,
				      struct error *err)
{
	if (!err || match.rule->kind != RULE_TRACEPOINT || !strchr(match.rule->pattern, '*'))
		return err;
	folder_warn(rules->source->folder, "left out of '%s': %s", match.rule->pattern,
		    err->message);
	rules->is_left_out[match.class_id] = true;
	error_free(err);
	return NULL;
}

struct error *kernel_rules_match(struct kernel_rules *rules, class_match_vector *matches)
{
	vector_foreach(rule, &rules->source->channel->rules) {
		AUTO_VECTOR class_vector classes = { 0 };
		if (rule->is_enabled)
			TRY(match_rule(rules, rule, &classes));
		vector_foreach(class_id, &classes) {
			struct class_match match = { *class_id, rule };
			const struct kernel_event *event;
			if (!strchr(rule->pattern, '*'))
				rules->is_left_out[*class_id] = false;
			if (*class_id >= SYSCALL_CLASS_LIMIT && !rules->is_left_out[*class_id])
				TRY(skip_if_wildcard(
					rules, match,
					kernel_events_get(rules->events, *class_id, &event)));
			if (!rules->is_left_out[*class_id])
				vector_push(matches, match);
		}
	}
	return NULL;
}

/* NULL for the second class of a call's pair, and for what has no name or is not attached. */
static const char *covered_name(struct kernel_rules *rules, uint32_t class_id)
{
	uint32_t slot = SYSCALL_SLOT(class_id);
	if (class_id < SYSCALL_CLASS_LIMIT)
		return class_id == SYSCALL_CLASS(slot, 0) ? syscall_name(slot) : NULL;
	if (!rules->attachments[class_id].is_enabled)
		return NULL;
	const struct kernel_event *event;
	AUTO(error_free) struct error *err = kernel_events_get(rules->events, class_id, &event);
	return err ? NULL : event->name;
}

void kernel_rules_cover(struct kernel_rules *rules, struct coverage_period *period)
{
	AUTO_VECTOR class_match_vector matches = { 0 };
	// Whoever changed the rules has been told of any fault, and the rules before it hold.
	error_free(kernel_rules_match(rules, &matches));
	const struct rule *rule = NULL;
	struct coverage_rule *covered = NULL;
	bool takes_all_calls = false;
	vector_foreach(match, &matches) {
		if (!covered || match->rule != rule) {
			rule = match->rule;
			bool is_of_calls = rule->kind == RULE_SYSCALL;
			covered = coverage_period_add(period, is_of_calls ? SOURCE_SYSCALLS
									  : SOURCE_KERNEL);
			covered->filter = rule->filter;
			takes_all_calls = is_of_calls && strcmp(rule->pattern, "*") == 0 &&
					  !rule->exclusions.count;
			if (takes_all_calls)
				vector_push(&covered->names, "*");
		}
		const char *name = takes_all_calls ? NULL : covered_name(rules, match->class_id);
		if (name)
			vector_push(&covered->names, name);
	}
}

struct error *kernel_rules_list_programs(struct kernel_rules *rules,
					 const class_match_vector *matches, string_vector *names)
{
	bool has_syscalls = false;
	vector_foreach(match, matches) {
		const struct kernel_event *event;
		if (match->class_id < SYSCALL_CLASS_LIMIT) {
			has_syscalls = true;
		} else if (!rules->attachments[match->class_id].is_enabled) {
			TRY(kernel_events_get(rules->events, match->class_id, &event));
			attachment_list_programs(event, names);
		}
	}
	for (size_t i = 0; has_syscalls && i < ARRAY_SIZE(syscall_programs); i++)
		vector_push(names, syscall_programs[i]);
	if (has_syscalls)
		vector_push(names, IO_URING_PROGRAM);
	return NULL;
}

static struct error *load_programs(struct kernel_rules *rules, const class_match_vector *matches)
{
	AUTO_VECTOR string_vector names = { 0 };
	TRY(kernel_rules_list_programs(rules, matches, &names));
	if (names.count > MANY_MATCHES)
		raise_descriptor_limit();
	return probes_load(rules->probes, &names);
}

static struct error *apply_syscalls(struct kernel_rules *rules, const bool *is_matched)
{
	bool has_any = false;
	for (uint32_t slot = 0; slot < SYSCALL_SLOTS; slot++) {
		volatile uint8_t *flags = &probes_control(rules->probes)->syscall_rules[slot].flags;
		bool is_traced = is_matched[SYSCALL_CLASS(slot, 0)];
		*flags = is_traced ? *flags | SYSCALL_TRACED : *flags & ~SYSCALL_TRACED;
		has_any |= is_traced;
	}
	for (size_t i = 0; i < ARRAY_SIZE(syscall_programs); i++) {
		if (!has_any)
			bpf_link__destroy(TAKE(rules->syscall_links[i]));
		else if (!rules->syscall_links[i])
			TRY(probes_attach(rules->probes, syscall_programs[i],
					  &rules->syscall_links[i]));
	}
	if (!has_any)
		auto_close(&(int){ TAKE_FD(rules->io_uring_link) });
	else if (rules->io_uring_link < 0)
		rules->io_uring_link = io_uring_watch(rules->probes);
	return NULL;
}

static struct error *attach(struct kernel_rules *rules, struct class_match match)
{
	const struct kernel_event *event;
	TRY(kernel_events_get(rules->events, match.class_id, &event));
	TRY(attachment_enable(&rules->attachments[match.class_id], rules->probes, event));
	drain_declare(rules->source->drain, match.class_id);
	rules->attached_limit = MAX(rules->attached_limit, match.class_id + 1);
	const struct kernel_settings *settings = probes_settings(rules->probes);
	if (event->origin != FROM_BUILTIN && settings->traces_all &&
	    !settings->preempt_count.distance)
		folder_miss(
			rules->source->folder, SOURCE_KERNEL, 0, NULL,
			"this kernel does not show which events are those of interrupts, so any "
			"that interrupted the recorder are missing");
	if (event->origin == FROM_KPROBE && !kernel_counts_skipped_runs())
		folder_warn(
			rules->source->folder,
			"before Linux 6.7, a kprobe that fires inside another probe, or a return beyond "
			"the kernel's limit on open calls, is skipped "
			"and not counted as lost");
	return NULL;
}

/*
 * An audit counts the hits for which a tracepoint's program did not run. It is attached after that
 * program, so runs from between the two must be forgotten, or they would hide as many losses.
 */
static void restart_audit(struct probes *probes)
{
	for (uint32_t cpu = 0; cpu < probes_settings(probes)->cpu_count; cpu++)
		__atomic_store_n(&probes_ring(probes, cpu)->unaudited_runs, 0, __ATOMIC_RELAXED);
}

struct error *kernel_rules_apply(struct kernel_rules *rules, const class_match_vector *matches)
{
	AUTO_FREE bool *is_matched = xcalloc(KERNEL_CLASS_LIMIT, sizeof(bool));
	vector_foreach(match, matches)
		is_matched[match->class_id] = true;
	TRY(load_programs(rules, matches));
	TRY(apply_syscalls(rules, is_matched));

	bool has_changed = false;
	for (uint32_t class_id = SYSCALL_CLASS_LIMIT; class_id < KERNEL_CLASS_LIMIT; class_id++) {
		if (rules->attachments[class_id].is_enabled && !is_matched[class_id]) {
			attachment_disable(&rules->attachments[class_id], rules->probes);
			has_changed = true;
		}
	}
	vector_foreach(match, matches) {
		if (match->class_id >= SYSCALL_CLASS_LIMIT &&
		    !rules->attachments[match->class_id].is_enabled) {
			TRY(skip_if_wildcard(rules, *match, attach(rules, *match)));
			has_changed = true;
		}
	}
	if (has_changed)
		restart_audit(rules->probes);
	return NULL;
}

uint64_t kernel_rules_missed_hits(const struct kernel_rules *rules)
{
	uint64_t missed = 0;
	for (uint32_t class_id = CLASS_FIRST_DYNAMIC; class_id < rules->attached_limit; class_id++)
		missed += attachment_missed_hits(&rules->attachments[class_id]);
	return missed;
}
