/*
 * The kernel as the source of one channel. BPF programs (record/kernel/) write a ring for each CPU;
 * this file loads them as the rules change, counts what they missed, and gives the drain its hooks.
 */
#include "base/os/clock.h"
#include "record/kernel/counters.h"
#include "record/kernel/events/syscall_table.h"
#include "record/kernel/late_strings.h"
#include "record/kernel/machine.h"
#include "record/kernel/tasks.h"
#include "record/kernel/unseen_io.h"
#include "record/recorder/kernel_filter.h"

#include <sys/utsname.h>

/* How long a ring is held back for a call to return and give up its strings. */
#define LATE_STRINGS_WAIT_NS (50 * NS_PER_MS)

_Static_assert((int)BY_VGID == TRACKED_VGID && (int)KERNEL_TRACKER_COUNT == TRACKED_ID_COUNT,
	       "BPF lists the trackers in the same order");

struct kernel_source {
	struct source source;
	struct context_set contexts;
	struct probes *probes;
	struct kernel_events *events;
	struct kernel_rules *rules;
	struct kernel_filter *filter; /* NULL while there are no filters */
	uint64_t seen_misses, counted_misses;
	struct late_strings late;
	uint8_t repaired[COUNTER_LIMIT * sizeof(uint64_t) + sizeof(struct completed_entry)]
		__attribute__((aligned(8)));
};

static bool describe(void *owner, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	return kernel_events_describe(((struct kernel_source *)owner)->events, arena, class_id,
				      type);
}

/* BPF cannot read a string whose page is not resident, so it is put into the entry afterwards. */
static enum repair_outcome repair(void *owner, struct raw_event *record, bool can_wait)
{
	struct kernel_source *kernel = owner;
	size_t prefix_size = kernel->contexts.prefix_size;
	uint32_t slot = SYSCALL_SLOT(record->class_id);
	if (record->class_id >= SYSCALL_CLASS_LIMIT)
		return REPAIR_IMPOSSIBLE;
	struct unread_call call = {
		.entry = (const struct syscall_entry *)(record->body + prefix_size),
		.rule = &probes_control(kernel->probes)->syscall_rules[slot],
		.caller = (const struct kernel_identity *)record->identity,
		.entry_ns = record->time,
	};
	if (!late_strings_from_exit(kernel->probes, &call, &kernel->late)) {
		if (can_wait && monotonic_ns() - record->time < LATE_STRINGS_WAIT_NS)
			return REPAIR_LATER;
		// In a snapshot the call may be long past, and that memory hold something else.
		kernel->late = (struct late_strings){ 0 };
		bool was_read = kernel->source.session->mode != MODE_SNAPSHOT &&
				late_strings_from_process(&call, &kernel->late);
		if (!late_strings_from_exit(kernel->probes, &call, &kernel->late) && !was_read)
			folder_warn(kernel->source.folder,
				    "a string passed to %s could not be read, and is shown empty",
				    syscall_name(slot));
	}
	struct completed_entry *entry = mempcpy(kernel->repaired, record->body, prefix_size);
	record->body_size = prefix_size + late_strings_insert(&call, &kernel->late, entry);
	record->body = kernel->repaired;
	return REPAIR_DONE;
}

static bool passes_filter(void *owner, const struct raw_event *event)
{
	return kernel_filter_passes(((struct kernel_source *)owner)->filter, event);
}

static void report_unseen_io(const struct kernel_source *kernel)
{
	struct folder *folder = kernel->source.folder;
	AUTO_VECTOR unseen_io_vector found = { 0 };
	unseen_io_take(kernel->probes, &found);
	vector_foreach(io, &found)
		folder_miss(folder, SOURCE_SYSCALLS, io->key.pid, io->program, "%s", io->reason);
	if (kernel->seen_misses && probes_may_have_lost_track(kernel->probes))
		folder_miss(folder, SOURCE_KERNEL, 0, NULL, LOST_TRACK_REASON);
}

/* Programs stay attached during a pause, and what they miss then is no loss. */
static uint64_t maintain(struct source *source)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	uint64_t misses =
		probes_missed_runs(kernel->probes) + kernel_rules_missed_hits(kernel->rules);
	misses = MAX(misses, kernel->seen_misses);
	if (probes_control(kernel->probes)->is_active)
		kernel->counted_misses += misses - kernel->seen_misses;
	kernel->seen_misses = misses;
	if (kernel->counted_misses)
		folder_warn(source->folder,
			    "the kernel skipped probes that interrupted one another; "
			    "these count as lost, and larger buffers will not help");
	report_unseen_io(kernel);
	return kernel->counted_misses;
}

/* It never shrinks, so records in the rings have what the filters of their time needed. */
static void widen_identity(struct kernel_source *kernel, size_t needed)
{
	volatile uint32_t *size = &probes_control(kernel->probes)->identity_size;
	needed = MAX(needed, *size);
	*size = needed <= IDENTITY_BASIC   ? IDENTITY_BASIC
		: needed <= IDENTITY_USUAL ? IDENTITY_USUAL
					   : IDENTITY_WHOLE;
}

static struct error *update_filter(struct kernel_source *kernel, const class_match_vector *matches)
{
	struct kernel_filter *fresh;
	TRY(kernel_filter_new(matches, kernel->events, kernel->contexts.prefix_size, &fresh));
	auto_kernel_filter_free(&kernel->filter);
	kernel->filter = fresh;
	drain_set_filtering(kernel->source.drain, kernel->filter);
	if (kernel->filter)
		widen_identity(kernel, kernel_filter_identity_size(kernel->filter));
	if (kernel->filter && kernel_filter_rejects_all(kernel->filter))
		folder_warn(kernel->source.folder,
			    "no kernel event has every field that its filter "
			    "names, so the filter lets none through");
	return NULL;
}

static struct error *update_trackers(struct kernel_source *kernel)
{
	for (int kind = 0; kind < KERNEL_TRACKER_COUNT; kind++) {
		const struct tracker *tracker =
			&kernel->source.session->trackers[DOMAIN_KERNEL][kind];
		TRY(tasks_track(kernel->probes, kind, tracker->is_limited, tracker->ids.items,
				tracker->ids.count));
	}
	return NULL;
}

static void set_active(struct kernel_source *kernel, bool is_active)
{
	maintain(&kernel->source);
	__atomic_store_n(&probes_control(kernel->probes)->is_active, is_active, __ATOMIC_SEQ_CST);
}

static struct error *update(struct source *source)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	if (!source->is_active)
		set_active(kernel, false);
	AUTO_VECTOR class_match_vector matches = { 0 };
	TRY(kernel_rules_match(kernel->rules, &matches));
	TRY(update_filter(kernel, &matches));
	TRY(update_trackers(kernel));
	TRY(kernel_rules_apply(kernel->rules, &matches));
	set_active(kernel, source->is_active);
	return NULL;
}

static void cover(struct source *source, struct arena *arena, struct coverage_period *period)
{
	(void)arena;
	kernel_rules_cover(((struct kernel_source *)source)->rules, period);
}

/* As in LTTng, the contexts of these events are those of the process that wrote them. */
static void inject(void *owner, uint32_t class_id, const void *slots, size_t size)
{
	struct kernel_source *kernel = owner;
	size_t prefix_size = kernel->contexts.prefix_size;
	uint8_t identity[IDENTITY_BYTES_LIMIT] = { 0 };
	memcpy(identity, &probes_control(kernel->probes)->recorder, IDENTITY_WHOLE);
	AUTO_FREE uint8_t *body = xcalloc(1, prefix_size + size + 1);
	memcpy(body + prefix_size, slots, size);
	drain_inject(kernel->source.drain, &(struct raw_event){ .class_id = class_id,
								.identity = identity,
								.body = body,
								.body_size = prefix_size + size });
}

static void dump_state(struct source *source)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	size_t unread_count = 0;
	AUTO(error_free)
	struct error *err = tasks_dump(kernel->probes, inject, kernel, &unread_count);
	if (err)
		folder_warn(source->folder, "there is no state dump: %s", err->message);
	if (unread_count)
		folder_warn(
			source->folder,
			"the state dump lacks the open files of processes that /proc does not show us");
}

/* They are not added to the lost events, which would put every call and file name in doubt. */
static struct error *review(struct source *source)
{
	AUTO_FREE char *reason = probes_missed_switches(((struct kernel_source *)source)->probes);
	if (reason)
		folder_miss(source->folder, SOURCE_KERNEL, 0, NULL, "%s", reason);
	return NULL;
}

static void close_source(struct source *source)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	auto_kernel_filter_free(&kernel->filter);
	if (kernel->probes)
		set_active(kernel, false);
	kernel_rules_free(kernel->rules);
	auto_kernel_events_free(&kernel->events);
	auto_probes_close(&kernel->probes);
	free(kernel);
}

/* To a plain list of a command's system calls, a state dump would only add noise. */
static struct error *attach_child(struct source *source, pid_t child)
{
	(void)child;
	bool has_tracepoints = false;
	vector_foreach(rule, &source->channel->rules)
		has_tracepoints |= rule->kind == RULE_TRACEPOINT;
	if (has_tracepoints && source->session->mode == MODE_NORMAL)
		dump_state(source);
	return NULL;
}

static const struct source_operations operations = {
	.update = update,
	.cover = cover,
	.maintain = maintain,
	.dump_state = dump_state,
	.review = review,
	.close = close_source,
	.attach_child = attach_child,
};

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

/* A filter may ask for any part of an identity. */
static bool is_plain(const struct kernel_source *kernel)
{
	vector_foreach(rule, &kernel->source.channel->rules)
		if (rule->filter)
			return false;
	return kernel->source.session->is_fixed && !kernel->contexts.prefix_size &&
	       kernel->contexts.identity_size <= IDENTITY_USUAL;
}

static void list_first_programs(struct kernel_source *kernel, string_vector *programs)
{
	vector_push(programs, DUMP_PROGRAM);
	if (kernel->source.session->scope == SCOPE_PROCESS)
		vector_push(programs, ADOPT_PROGRAM);
	AUTO_VECTOR class_match_vector matches = { 0 };
	// The first update reports any fault in the rules, and probes_open() a lack of privilege.
	if (may_trace_kernel())
		error_free(
			kernel_rules_match(kernel->rules, &matches)
				?: kernel_rules_list_programs(kernel->rules, &matches, programs));
}

static struct error *open_probes(struct kernel_source *kernel)
{
	const struct session_config *session = kernel->source.session;
	const struct context_set *contexts = &kernel->contexts;
	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(kernel->source.channel, &shifts));
	if (contexts->has_too_many_counters)
		return error_new(ERROR_USAGE, "a channel can have at most %d counters",
				 COUNTER_LIMIT);
	struct kernel_settings settings = {
		.subbuf_shift = shifts.subbuf,
		.count_shift = shifts.count,
		.overwrites = kernel->source.channel->overwrites,
		.traces_all = session->scope == SCOPE_ALL,
		.counter_count = contexts->prefix_size / sizeof(uint64_t),
	};
	AUTO_VECTOR string_vector programs = { 0 };
	list_first_programs(kernel, &programs);
	TRY(probes_open(&settings, is_plain(kernel), &programs, &kernel->probes));
	kernel_rules_set_probes(kernel->rules, kernel->probes);
	widen_identity(kernel, contexts->identity_size);
	for (uint32_t i = 0; i < settings.counter_count; i++)
		TRY(counter_start(counter_find(contexts->fields[i].name), kernel->probes, i));
	return session->scope == SCOPE_PROCESS ? tasks_adopt(kernel->probes, session->pid) : NULL;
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
	kernel->contexts = context_set_for(DOMAIN_KERNEL, &channel->contexts);
	kernel->events = kernel_events_new();
	kernel->rules = kernel_rules_new(source, kernel->events);
	TRY(open_probes(kernel));

	struct drain_settings drain = {
		.session = session,
		.channel = channel,
		.folder = folder,
		.contexts = kernel->contexts,
		.cpu_count = probes_settings(kernel->probes)->cpu_count,
		.class_limit = KERNEL_CLASS_LIMIT,
		.owner = kernel,
		.describe = describe,
		.repair = repair,
		.filter = passes_filter,
	};
	TRY(open_trace(folder, &drain.trace));
	source->drain = drain_new(&drain);
	// The kernel rings no doorbell, but it cannot write as much as a byte in a nanosecond.
	struct ring_reader first = probes_ring_reader(kernel->probes, 0);
	source->patience_ns = 1ULL << (first.subbuf_shift + first.count_shift);
	for (uint32_t cpu = 0; cpu < drain.cpu_count; cpu++)
		drain_add_ring(source->drain, probes_ring_reader(kernel->probes, cpu), cpu);
	*out = TAKE(source);
	return NULL;
}
