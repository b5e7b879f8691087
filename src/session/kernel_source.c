/* The kernel's events for the programs that a recording starts. */
#include "kernel/late_strings.h"
#include "kernel/syscall_table.h"
#include "ring/ticks.h"
#include "session/source.h"

#include <sys/utsname.h>

/* How long a ring is held back for a call to return and give up its strings. */
#define LATE_STRINGS_WAIT_NS (50 * NS_PER_MS)

struct kernel_source {
	struct source source;
	struct probes *probes;
	struct probe_settings probe_settings;
	bool was_active;
	struct late_strings late;
	struct mended_entry mended;
};

static bool describe(void *owner, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	(void)owner;
	*type = syscall_event_type(arena, class_id);
	return true;
}

static enum mending mend(void *owner, struct raw_event *record, bool can_wait)
{
	struct kernel_source *kernel = owner;
	struct unread_call call = {
		.entry = (const struct syscall_entry *)record->body,
		.rule = &kernel->probe_settings.syscall_rules[SYSCALL_SLOT(record->class_id)],
		.caller = (const struct kernel_identity *)record->identity,
		.entry_ns = record->time,
	};
	if (!late_strings_from_exit(kernel->probes, &call, &kernel->late)) {
		if (can_wait && monotonic_ns() - record->time < LATE_STRINGS_WAIT_NS)
			return MENDING_LATER;
		bool was_read = late_strings_from_process(&call, &kernel->late);
		if (!late_strings_from_exit(kernel->probes, &call, &kernel->late) && !was_read)
			folder_warn(kernel->source.folder,
				    "a string passed to %s could not be read, and is shown empty",
				    syscall_name(SYSCALL_SLOT(record->class_id)));
	}
	record->body_size = late_strings_insert(&call, &kernel->late, &kernel->mended);
	record->body = (const uint8_t *)&kernel->mended;
	return MENDING_DONE;
}

static struct error *update(struct source *source)
{
	// The programs attach when they load, and follow the children that are started after that.
	struct kernel_source *kernel = (struct kernel_source *)source;
	if (kernel->was_active && !source->is_active)
		probes_detach(kernel->probes);
	kernel->was_active = source->is_active;
	return NULL;
}

static uint64_t tend(struct source *source)
{
	return probes_missed_runs(((struct kernel_source *)source)->probes);
}

static void dump_state(struct source *source)
{
	(void)source;
}

static void close_source(struct source *source)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	if (kernel->probes)
		probes_close(kernel->probes);
	free(kernel);
}

static const struct source_operations operations = { update, tend, dump_state, NULL, close_source };

static struct error *open_trace(struct folder *folder, struct trace_writer **out)
{
	struct utsname system;
	uname(&system);
	const struct schema_setting environment[] = {
		{ .key = "domain", .text = "kernel" },
		{ .key = "sysname", .text = system.sysname },
		{ .key = "kernel_release", .text = system.release },
		{ .key = "kernel_version", .text = system.version },
		{ .key = "tracer_name", .text = "lttng-modules" },
		{ .key = "trace_buffering_scheme", .text = "global" },
	};
	return folder_trace(folder, "kernel", environment, ARRAY_SIZE(environment), out);
}

static struct error *choose_syscalls(const struct source *source, struct syscall_rule *rules)
{
	AUTO_VECTOR string_vector patterns = { 0 };
	vector_foreach(rule, &source->channel->rules) {
		if (rule->kind != RULE_SYSCALL || rule->filter ||
		    source->session->scope != SCOPE_CHILDREN || source->channel->overwrites)
			return error_new(
				ERROR_USAGE,
				"of the kernel, only the system calls of a command can be recorded");
		vector_push(&patterns, rule->pattern);
	}
	return syscall_rules_for(&patterns, rules);
}

struct error *kernel_source_open(const struct session_config *session,
				 const struct channel *channel, struct folder *folder,
				 struct source **out)
{
	struct kernel_source *kernel = NEW(struct kernel_source);
	AUTO(source_close) struct source *source = &kernel->source;
	*source = (struct source){
		.operations = &operations, .session = session, .channel = channel, .folder = folder
	};

	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(channel, &shifts));
	kernel->probe_settings.geometry = (struct kernel_settings){ shifts.subbuf, shifts.count };
	TRY(choose_syscalls(source, kernel->probe_settings.syscall_rules));
	TRY(probes_open(&kernel->probe_settings, &kernel->probes));

	struct drain_settings drain = {
		.session = session,
		.channel = channel,
		.folder = folder,
		.contexts = context_set_for(DOMAIN_KERNEL, &channel->contexts),
		.cpu_count = probes_cpu_count(kernel->probes),
		.class_limit = SYSCALL_CLASS_LIMIT,
		.owner = kernel,
		.describe = describe,
		.mend = mend,
	};
	TRY(open_trace(folder, &drain.trace));
	source->drain = drain_new(&drain);
	for (uint32_t cpu = 0; cpu < drain.cpu_count; cpu++)
		drain_add_ring(source->drain, probes_ring_reader(kernel->probes, cpu), cpu);
	*out = TAKE(source);
	return NULL;
}
