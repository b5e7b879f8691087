/* The kernel's events for the programs that a recording starts. */
#include "kernel/late_strings.h"
#include "kernel/syscall_table.h"
#include "ring/ticks.h"
#include "session/domain.h"

#include <sys/utsname.h>

#define DEFAULT_SUBBUF_SHIFT 19
#define DEFAULT_COUNT_SHIFT_MAX 6
#define DEFAULT_COUNT_SHIFT_MIN 2
/* Kernel buffers are allocated whether they are used or not, so large machines get smaller ones. */
#define DEFAULT_TOTAL_SIZE (256ULL << 20)

/* How long a ring is held back for a call to return and give up its strings. */
#define LATE_STRINGS_WAIT_NS (50 * NS_PER_MS)

struct kernel_domain {
	struct domain domain;
	struct probes *probes;
	struct probe_settings probe_settings;
	struct late_strings late;
	struct mended_entry mended;
};

static bool describe(void *owner, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	(void)owner;
	*type = syscall_event_type(arena, class_id);
	return true;
}

static enum mending mend(void *owner, struct damaged_record *record)
{
	struct kernel_domain *kernel = owner;
	struct unread_call call = {
		.entry = (const struct syscall_entry *)record->body,
		.rule = &kernel->probe_settings.syscall_rules[SYSCALL_SLOT(record->class_id)],
		.caller = (const struct kernel_identity *)record->identity,
		.entry_ns = record->time,
	};
	if (!late_strings_from_exit(kernel->probes, &call, &kernel->late)) {
		if (record->can_wait && monotonic_ns() - record->time < LATE_STRINGS_WAIT_NS)
			return MENDING_LATER;
		bool was_read = late_strings_from_process(&call, &kernel->late);
		if (!late_strings_from_exit(kernel->probes, &call, &kernel->late) && !was_read)
			folder_warn(kernel->domain.folder,
				    "a string passed to %s could not be read, and is shown empty",
				    syscall_name(SYSCALL_SLOT(record->class_id)));
	}
	record->body_size = late_strings_insert(&call, &kernel->late, &kernel->mended);
	record->body = (const uint8_t *)&kernel->mended;
	return MENDING_DONE;
}

static uint64_t tend(struct domain *domain)
{
	return probes_missed_runs(((struct kernel_domain *)domain)->probes);
}

static void stop(struct domain *domain)
{
	probes_detach(((struct kernel_domain *)domain)->probes);
}

static void close_domain(struct domain *domain)
{
	struct kernel_domain *kernel = (struct kernel_domain *)domain;
	if (kernel->probes)
		probes_close(kernel->probes);
	free(kernel);
}

static const struct domain_operations operations = { tend, stop, NULL, close_domain };

static struct buffer_shifts default_buffers(void)
{
	struct buffer_shifts shifts = { DEFAULT_SUBBUF_SHIFT, DEFAULT_COUNT_SHIFT_MAX };
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	while (shifts.count > DEFAULT_COUNT_SHIFT_MIN &&
	       cpus << (shifts.subbuf + shifts.count) > DEFAULT_TOTAL_SIZE)
		shifts.count--;
	return shifts;
}

static struct error *open_trace(struct domain *domain)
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
	return folder_add_trace(domain->folder, "kernel", environment, ARRAY_SIZE(environment),
				&domain->trace);
}

struct error *kernel_domain_open(const struct recording_settings *settings, struct folder *folder,
				 struct domain **out)
{
	struct kernel_domain *kernel = NEW(struct kernel_domain);
	AUTO(domain_close) struct domain *domain = &kernel->domain;
	*domain = (struct domain){ .operations = &operations,
				   .settings = settings,
				   .folder = folder };

	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(&settings->channel, default_buffers(), &shifts));
	kernel->probe_settings.geometry = (struct kernel_settings){ shifts.subbuf, shifts.count };
	TRY(syscall_rules_for(&settings->syscalls, kernel->probe_settings.syscall_rules));
	TRY(probes_open(&kernel->probe_settings, &kernel->probes));
	TRY(open_trace(domain));
	if (settings->channel.is_blocking)
		settings->notify("--blocking holds for tracepoints only: the kernel cannot wait");

	struct drain_settings drain = {
		.folder = folder,
		.trace = domain->trace,
		.channel_name = DEFAULT_CHANNEL,
		.contexts = context_set_for(DOMAIN_KERNEL, &settings->channel.contexts),
		.cpu_count = probes_cpu_count(kernel->probes),
		.class_limit = SYSCALL_CLASS_LIMIT,
		.owner = kernel,
		.describe = describe,
		.mend = mend,
	};
	domain->drain = drain_new(&drain);
	for (uint32_t cpu = 0; cpu < drain.cpu_count; cpu++)
		drain_add_ring(domain->drain, probes_ring_reader(kernel->probes, cpu), cpu);
	*out = TAKE(domain);
	return NULL;
}
