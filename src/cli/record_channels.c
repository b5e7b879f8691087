#include "cli/command.h"
#include "cli/record_options.h"
#include "kernel/machine.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

/* With system calls, enough to say what each thread was doing. None needs tracefs. */
static const char *const default_kernel_events[] = {
	"sched_switch",	      "sched_waking",	    "sched_wakeup_new",
	"sched_process_fork", "sched_process_exec", "sched_process_exit",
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

static struct channel *channel_of(struct record_options *options, enum domain_kind domain)
{
	struct session_config *session = options->session;
	struct channel *channel = session_find_channel(session, domain, DEFAULT_CHANNEL);
	if (channel)
		return channel;
	channel = session_add_channel(session, domain, DEFAULT_CHANNEL);
	channel->overwrites = session->mode == MODE_SNAPSHOT;
	channel->subbuf_size = options->buffers.subbuf_size;
	channel->subbuf_count = options->buffers.subbuf_count;
	channel->blocking_timeout_ns =
		domain == DOMAIN_USER ? options->buffers.blocking_timeout_ns : 0;
	vector_foreach(name, &options->buffers.contexts)
		vector_push(&channel->contexts, *name);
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
		struct channel *channel = channel_of(options, domain);
		vector_push(&channel->rules, rule);
	}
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
static void settle_library_lists(struct record_options *options, struct channel *channel)
{
	static const char *const lists[] = { "lttng_ust_statedump:*", "lttng_ust_lib:*" };
	const struct session_config *session = options->session;
	bool is_plain = !session->is_default && !options->kernel_events.count &&
			session->scope == SCOPE_CHILDREN && session->mode == MODE_NORMAL;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (records_addresses(options)) {
			vector_push(&channel->rules,
				    (struct rule){ .is_enabled = true, .pattern = lists[i] });
			continue;
		}
		vector_foreach(rule, &channel->rules)
			if (is_plain && strcmp(rule->pattern, "*") == 0)
				vector_push(&rule->exclusions, lists[i]);
	}
}

/* The scheduler names threads by the kernel's ids, and two containers can use the same own ids. */
static void add_joining_contexts(const struct record_options *options, struct channel *user,
				 struct channel *kernel)
{
	bool is_tree = options->session->scope == SCOPE_CHILDREN;
	if (kernel && (user || options->kernel_events.count || !is_tree)) {
		vector_push(&kernel->contexts, "pid");
		vector_push(&kernel->contexts, "tid");
		vector_push(&kernel->contexts, "pid_ns");
	}
	if (user && ((kernel && may_trace_kernel()) || options->wants_all))
		vector_push(&user->contexts, "pid_ns");
}

static struct error *preload_function_tracer(struct arena *arena)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	if (!program)
		return error_os(errno, "finding where tracelight is installed");
	*strrchr(program, '/') = '\0';
	const char *path = arena_printf(arena, "%s/" PRELOAD_FROM_BIN "/functions.so", program);
	if (access(path, R_OK) < 0)
		return error_os(errno, "--functions needs %s", path);
	if (strpbrk(path, " :"))
		return error_new(ERROR_FAILED,
				 "%s cannot be preloaded: its path has a space or a colon", path);
	const char *others = getenv("LD_PRELOAD");
	setenv("LD_PRELOAD", others ? arena_printf(arena, "%s:%s", others, path) : path, true);
	return NULL;
}

struct error *record_add_channels(struct record_options *options)
{
	struct session_config *session = options->session;
	session->is_default = !options->tracepoints.count && !options->kernel_events.count &&
			      !options->syscalls.count;
	if (session->is_default) {
		vector_push(&options->tracepoints, "*");
		vector_push(&options->syscalls, "*");
		for (size_t i = 0; i < ARRAY_SIZE(default_kernel_events); i++)
			vector_push(&options->kernel_events, default_kernel_events[i]);
	}
	if (options->wants_functions) {
		vector_push(&options->tracepoints, "lttng_ust_cyg_profile:*");
		TRY(preload_function_tracer(session->arena));
	}
	add_rules(options, DOMAIN_KERNEL, RULE_SYSCALL, &options->syscalls);
	add_rules(options, DOMAIN_KERNEL, RULE_TRACEPOINT, &options->kernel_events);
	add_rules(options, DOMAIN_USER, RULE_TRACEPOINT, &options->tracepoints);

	struct channel *user = session_find_channel(session, DOMAIN_USER, DEFAULT_CHANNEL);
	struct channel *kernel = session_find_channel(session, DOMAIN_KERNEL, DEFAULT_CHANNEL);
	vector_foreach(name, &options->buffers.contexts)
		TRY(context_check(*name, !!user << DOMAIN_USER | !!kernel << DOMAIN_KERNEL));
	add_joining_contexts(options, user, kernel);
	if (user)
		settle_library_lists(options, user);
	if (options->buffers.blocking_timeout_ns && kernel && !session->is_default)
		notice("--blocking holds for tracepoints only: the kernel cannot wait");
	return NULL;
}
