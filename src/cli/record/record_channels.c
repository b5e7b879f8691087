/* Turns what `record` was asked for into a session's channels, rules and contexts. */
#include "cli/command.h"
#include "cli/record/record_options.h"
#include "record/collectors/installed.h"

#include <string.h>
#include <strings.h>

/* With system calls, these are enough to say what each thread was doing. None needs tracefs. */
static const char *const default_kernel_events[] = {
	"sched_switch",
	"sched_waking",
	"sched_wakeup_new",
	"sched_process_fork",
	"sched_process_exec",
	"sched_process_exit",
	NULL,
};

static const struct {
	const char *prefix;
	enum rule_kind kind;
	const char *location_prefix;
} probe_forms[] = {
	{ "kprobe:", RULE_KPROBE, "" },
	{ "function:", RULE_FUNCTION, "" },
	{ "uprobe:", RULE_UPROBE, "elf:" },
	{ "usdt:", RULE_UPROBE, "sdt:" },
};

struct channel *record_channel(struct record_options *options, enum domain_kind domain,
			       const char *name)
{
	struct session_config *session = options->session;
	struct channel *channel = session_find_channel(session, domain, name);
	if (channel)
		return channel;
	channel = session_add_channel(session, domain, name);
	channel->is_implied = true;
	channel->overwrites = session->mode == MODE_SNAPSHOT;
	channel->subbuf_size = options->buffers.subbuf_size;
	channel->subbuf_count = options->buffers.subbuf_count;
	channel->blocking_timeout_ns =
		domain == DOMAIN_USER ? options->buffers.blocking_timeout_ns : 0;
	vector_append(&channel->contexts, options->buffers.contexts.items,
		      options->buffers.contexts.count);
	return channel;
}

struct channel *record_waiting_channel(struct record_options *options, const char *name)
{
	struct channel *channel = record_channel(options, DOMAIN_USER, name);
	channel->blocking_timeout_ns = channel->overwrites ? 0 : WAIT_FOR_EVER;
	channel->blocks_by_default = !options->buffers.blocking_timeout_ns;
	return channel;
}

/* A probe's events are named for the last part of its location. */
static void recognize_probe(struct arena *arena, struct rule *rule)
{
	for (size_t i = 0; i < ARRAY_SIZE(probe_forms); i++) {
		size_t length = strlen(probe_forms[i].prefix);
		if (strncmp(rule->pattern, probe_forms[i].prefix, length) != 0)
			continue;
		rule->kind = probe_forms[i].kind;
		rule->location = arena_printf(arena, "%s%s", probe_forms[i].location_prefix,
					      rule->pattern + length);
		rule->pattern = strrchr(rule->pattern, ':') + 1;
		return;
	}
}

static void add_rules(struct record_options *options, enum domain_kind domain, enum rule_kind kind,
		      const string_vector *patterns)
{
	vector_foreach(pattern, patterns) {
		struct rule rule = { .kind = kind,
				     .is_enabled = true,
				     .pattern = *pattern,
				     .filter = options->filter };
		if (domain == DOMAIN_KERNEL && kind == RULE_TRACEPOINT)
			recognize_probe(options->session->arena, &rule);
		struct channel *channel = record_channel(options, domain, DEFAULT_CHANNEL);
		channel->is_implied = false;
		vector_push(&channel->rules, rule);
	}
}

void record_imply_rules(struct record_options *options, enum domain_kind domain,
			const char *const *patterns, struct rule model)
{
	model.is_enabled = model.is_implied = true;
	for (; patterns && *patterns; patterns++) {
		struct channel *channel = record_channel(options, domain, DEFAULT_CHANNEL);
		model.pattern = *patterns;
		vector_push(&channel->rules, model);
	}
}

static void add_default_rules(struct record_options *options)
{
	static const char *const all[] = { "*", NULL };
	struct rule model = { .kind = RULE_SYSCALL, .filter = options->filter };
	record_imply_rules(options, DOMAIN_KERNEL, all, model);
	model.kind = RULE_TRACEPOINT;
	record_imply_rules(options, DOMAIN_KERNEL, default_kernel_events, model);
	record_imply_rules(options, DOMAIN_USER, all, model);
}

static bool has_kernel_tracepoints(const struct record_options *options)
{
	const struct channel *kernel =
		session_find_channel(options->session, DOMAIN_KERNEL, DEFAULT_CHANNEL);
	for (size_t i = 0; kernel && i < kernel->rules.count; i++)
		if (kernel->rules.items[i].kind != RULE_SYSCALL)
			return true;
	return false;
}

static bool records_addresses(const struct record_options *options)
{
	vector_foreach(name, &options->buffers.contexts)
		if (strcasecmp(*name, "ip") == 0)
			return true;
	return options->wants_functions;
}

/*
 * Addresses cannot be named without the lists of libraries, whatever the filter. Otherwise, under
 * -e '*' for a plain run of a command, those would only be noise.
 */
static void choose_library_lists(struct record_options *options, struct channel *channel)
{
	static const char *const lists[] = { "lttng_ust_statedump:*", "lttng_ust_lib:*" };
	const struct session_config *session = options->session;
	bool is_plain = !has_kernel_tracepoints(options) && session->scope == SCOPE_CHILDREN &&
			session->mode == MODE_NORMAL;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (records_addresses(options)) {
			vector_push(&channel->rules, (struct rule){ .is_enabled = true,
								    .is_implied = true,
								    .pattern = lists[i] });
			continue;
		}
		vector_foreach(rule, &channel->rules)
			if (is_plain && strcmp(rule->pattern, "*") == 0)
				vector_push(&rule->exclusions, lists[i]);
	}
}

/* The scheduler names threads by the kernel's ids, and two containers can use the same own ids. */
static void add_joining_contexts(const struct record_options *options, struct channel *kernel)
{
	const struct session_config *session = options->session;
	if (kernel && (session->channels.count > 1 || has_kernel_tracepoints(options) ||
		       session->scope != SCOPE_CHILDREN))
		strings_add(&kernel->contexts, "pid", "tid");
	vector_foreach(channel, &session->channels)
		vector_push(&(*channel)->contexts, "pid_ns");
}

static struct error *check_contexts(const struct record_options *options)
{
	unsigned domains = 0;
	vector_foreach(channel, &options->session->channels)
		domains |= 1U << (*channel)->domain;
	vector_foreach(name, &options->buffers.contexts)
		TRY(context_check(*name, domains));
	return NULL;
}

/* An account of allocations or waits with events left out would be wrong, so none is filtered. */
static struct error *check_filter(const struct record_options *options)
{
	vector_foreach(channel, &options->session->channels)
		vector_foreach(rule, &(*channel)->rules)
			if (rule->filter)
				return NULL;
	return options->filter
		       ? error_new(
				 ERROR_USAGE,
				 "--filter would apply to nothing, since an instrument's events are "
				 "never filtered: add -e, -k or --syscalls, or give the filter to 'print'")
		       : NULL;
}

struct error *record_add_channels(struct record_options *options)
{
	struct session_config *session = options->session;
	options->wants_default = !options->tracepoints.count && !options->kernel_events.count &&
				 !options->syscalls.count && !options->instruments.count;
	vector_foreach(name, &options->instruments)
		options->wants_default |= strcasecmp(*name, "default") == 0;
	if (options->wants_default)
		add_default_rules(options);
	if (options->wants_functions) {
		record_imply_rules(options, DOMAIN_USER,
				   (const char *[]){ "lttng_ust_cyg_profile:*", NULL },
				   (struct rule){ .filter = options->filter });
		// The program's own tracepoints share the channel, and so wait too. That keeps them
		// in order with the calls, whose times a loss of theirs would put in doubt.
		record_waiting_channel(options, DEFAULT_CHANNEL)->takes_functions = true;
		TRY(preload_helper("functions.so"));
	}
	add_rules(options, DOMAIN_KERNEL, RULE_SYSCALL, &options->syscalls);
	add_rules(options, DOMAIN_KERNEL, RULE_TRACEPOINT, &options->kernel_events);
	add_rules(options, DOMAIN_USER, RULE_TRACEPOINT, &options->tracepoints);
	TRY(record_add_instruments(options));
	TRY(check_contexts(options));
	TRY(check_filter(options));

	struct channel *user = session_find_channel(session, DOMAIN_USER, DEFAULT_CHANNEL);
	struct channel *kernel = session_find_channel(session, DOMAIN_KERNEL, DEFAULT_CHANNEL);
	add_joining_contexts(options, kernel);
	if (user)
		choose_library_lists(options, user);
	if (options->buffers.blocking_timeout_ns && kernel && !kernel->is_implied)
		notice("--blocking holds for tracepoints only: the kernel cannot wait");
	return NULL;
}
