#include "analysis/facts/schema.h"

/* Each takes the structure from FACT, which is defined before each kind's columns. */
#define OF(member) MEMBER(FACT, member)
#define COLUMN(name_, type_, member_, ...)                                           \
	{                                                                            \
		.name = (name_), .type = (type_), .member = OF(member_), __VA_ARGS__ \
	}
#define STORED(type, member) COLUMN(NULL, type, member, )
#define SHOWN(name, type, member) COLUMN(name, type, member, )
#define LABEL(name, member, ...) \
	COLUMN(name, TYPE_LABEL, member, .labels = (const char *const[]){ __VA_ARGS__ })
#define WHEN SHOWN("ts", TYPE_BEGIN, begin_ns), SHOWN("duration_ns", TYPE_END, end_ns)
#define IDS                                                               \
	SHOWN("host", TYPE_HOST, thread), SHOWN("pid", TYPE_PID, thread), \
		SHOWN("tid", TYPE_TID, thread)
#define WHO IDS, SHOWN("thread", TYPE_THREAD, thread)

/* Only one that the reports would time has a duration. */
#define FACT span
#define SPAN_OR_CALL                                                                      \
	SHOWN("ts", TYPE_BEGIN, begin_ns),                                                \
		COLUMN("duration_ns", TYPE_END, end_ns, .null_if = OF(outcome)),          \
		SHOWN("name", TYPE_KIND, kind), WHO, SHOWN("fields", TYPE_FIELDS, begin), \
		COLUMN("outcome", TYPE_LABEL, outcome, .labels = span_outcome_names)

static const struct fact_column span_columns[] = {
	SPAN_OR_CALL,
	SHOWN("depth", TYPE_NUMBER, depth),
	COLUMN("self_ns", TYPE_NUMBER, self_ns, .null_unless = OF(has_self)),
	STORED(TYPE_NUMBER, has_self),
	STORED(TYPE_NUMBER, overlaps_loss),
	STORED(TYPE_NUMBER, begin_ties),
	STORED(TYPE_NUMBER, end_ties),
	STORED(TYPE_NUMBER, is_outermost),
	STORED(TYPE_NUMBER, pairing),
	STORED(TYPE_NUMBER, recursion),
	STORED(TYPE_NUMBER, id),
	STORED(TYPE_NUMBER, id_style),
	STORED(TYPE_NAME, id_field),
	STORED(TYPE_NUMBER, end_thread),
};

static const struct fact_column call_columns[] = {
	SPAN_OR_CALL,
	COLUMN("ret", TYPE_NUMBER, result, .null_unless = OF(has_result)),
	SHOWN("error", TYPE_ERROR, result),
	SHOWN("file", TYPE_TEXT, file),
	STORED(TYPE_NUMBER, has_result),
	STORED(TYPE_NUMBER, overlaps_loss),
	STORED(TYPE_NUMBER, begin_ties),
	STORED(TYPE_NUMBER, end_ties),
	STORED(TYPE_NUMBER, ending),
	STORED(TYPE_NUMBER, awaited),
};
#undef FACT

#define FACT span_total
static const struct fact_column span_total_columns[] = {
	STORED(TYPE_KIND, kind),	STORED(TYPE_NAME, id_field),
	STORED(TYPE_NUMBER, has_begun), STORED(TYPE_NUMBER, has_text_ids),
	STORED(TYPE_NUMBER, count),	STORED(TYPE_NUMBER, total_ns),
	STORED(TYPE_NUMBER, min_ns),	STORED(TYPE_NUMBER, max_ns),
	STORED(TYPE_BLOB, durations),	STORED(TYPE_BLOB, id_ranges),
};
#undef FACT

#define FACT mention
static const struct fact_column mention_columns[] = {
	STORED(TYPE_BEGIN, time_ns), STORED(TYPE_THREAD, thread),   STORED(TYPE_NAME, field),
	STORED(TYPE_NUMBER, key),    STORED(TYPE_NUMBER, is_local),
};
#undef FACT

#define FACT io
static const struct fact_column io_columns[] = {
	WHEN,
	COLUMN("operation", TYPE_LABEL, operation, .labels = io_operation_names),
	WHO,
	SHOWN("file", TYPE_TEXT, file),
	COLUMN("bytes", TYPE_NUMBER, bytes, .null_if = OF(lacks_bytes)),
	SHOWN("has_failed", TYPE_NUMBER, has_failed),
	SHOWN("stack", TYPE_STACK, stack),
	STORED(TYPE_NUMBER, lacks_bytes),
	STORED(TYPE_NUMBER, is_from_instrument),
};
#undef FACT

#define FACT interval
static const struct fact_column interval_columns[] = {
	WHEN,
	LABEL("state", state, [STATE_UNKNOWN] = "unknown", [STATE_RUNNING] = "running",
	      [STATE_RUNNABLE] = "runnable", [STATE_BLOCKED] = "blocked"),
	WHO,
	SHOWN("cpu", TYPE_ID, cpu),
	SHOWN("waker", TYPE_WAKER, waker),
	SHOWN("waker_tid", TYPE_WAKER_TID, waker),
	SHOWN("syscall", TYPE_NAME, call),
	SHOWN("file", TYPE_TEXT, file),
	STORED(TYPE_NUMBER, begin_ties),
	STORED(TYPE_NUMBER, end_ties),
	STORED(TYPE_NUMBER, cpu_serial),
	STORED(TYPE_NUMBER, is_cut),
};
#undef FACT

#define FACT microstate_stretch
static const struct fact_column microstate_columns[] = {
	STORED(TYPE_BEGIN, begin_ns),	       STORED(TYPE_END, end_ns),
	STORED(TYPE_THREAD, thread),	       STORED(TYPE_NUMBER, state),
	STORED(TYPE_NUMBER, is_in_page_fault), STORED(TYPE_NUMBER, is_sampled),
};
#undef FACT

#define FACT sleep
static const struct fact_column sleep_columns[] = { WHEN, WHO, SHOWN("stack", TYPE_STACK, stack) };
#undef FACT

#define FACT sample
static const struct fact_column sample_columns[] = {
	SHOWN("ts", TYPE_BEGIN, time_ns),
	WHO,
	SHOWN("period_ns", TYPE_NUMBER, period_ns),
	SHOWN("stack", TYPE_STACK, stack),
	LABEL("profiler", is_java, "clock", "java"),
};
#undef FACT

#define replaced_sample_columns sample_columns

#define FACT allocation
static const struct fact_column allocation_columns[] = {
	STORED(TYPE_BEGIN, time_ns),	  STORED(TYPE_THREAD, thread),
	STORED(TYPE_NUMBER, kind),	  STORED(TYPE_NUMBER, is_resizing),
	STORED(TYPE_NUMBER, old_address), STORED(TYPE_NUMBER, old_size),
	STORED(TYPE_NUMBER, address),	  STORED(TYPE_NUMBER, size),
	STORED(TYPE_STACK, stack),
};
#undef FACT

/* An edge from before a range still names the program that allocates in it. */
#define FACT heap_edge
static const struct fact_column heap_edge_columns[] = {
	STORED(TYPE_NUMBER, time_ns),
	STORED(TYPE_THREAD, thread),
	STORED(TYPE_TEXT, program),
	STORED(TYPE_NUMBER, is_abrupt),
};
#undef FACT

#define FACT heap_block
static const struct fact_column heap_block_columns[] = {
	SHOWN("ts", TYPE_BEGIN, begin_ns),
	WHO,
	LABEL("kind", kind, [MEMORY_HEAP] = "heap", [MEMORY_MAPPED] = "mapped"),
	SHOWN("address", TYPE_NUMBER, address),
	SHOWN("size", TYPE_NUMBER, size),
	SHOWN("stack", TYPE_STACK, stack),
	COLUMN("lifetime_ns", TYPE_END, end_ns, .null_unless = OF(is_released)),
	SHOWN("leaked_bytes", TYPE_NUMBER, leaked_bytes),
	STORED(TYPE_NUMBER, is_released),
};
#undef FACT

#define LOCK                                                                 \
	SHOWN("name", TYPE_LOCK_NAME, name), WHO,                            \
		COLUMN("kind", TYPE_LABEL, kind, .labels = lock_kind_names), \
		SHOWN("address", TYPE_NUMBER, address), SHOWN("stack", TYPE_STACK, stack)

#define FACT lock_wait
static const struct fact_column lock_wait_columns[] = {
	WHEN,
	LOCK,
	LABEL("outcome", is_unfinished, "complete", "unfinished"),
	SHOWN("holder_tid", TYPE_ID, holder_id),
	STORED(TYPE_THREAD, holder),
	STORED(TYPE_STACK, holder_stack),
	STORED(TYPE_NUMBER, has_met_hold),
};
#undef FACT

#define FACT lock_hold
static const struct fact_column lock_hold_columns[] = {
	WHEN,
	LOCK,
	SHOWN("waiters", TYPE_NUMBER, wait_count),
	STORED(TYPE_NUMBER, waits_left),
	STORED(TYPE_THREAD, waiter),
	STORED(TYPE_NUMBER, wait_begin_ns),
};
#undef FACT

#define FACT stack_node
static const struct fact_column stack_columns[] = {
	SHOWN("stack", TYPE_STACK, stack),
	SHOWN("caller", TYPE_STACK, caller),
	SHOWN("depth", TYPE_NUMBER, depth),
	SHOWN("function", TYPE_NAME, function),
	SHOWN("file", TYPE_NAME, file),
	COLUMN("line", TYPE_NUMBER, line, .null_unless = OF(line)),
	SHOWN("binary", TYPE_NAME, binary),
	SHOWN("is_inlined", TYPE_NUMBER, is_inlined),
	SHOWN("path", TYPE_PATH, stack),
};
#undef FACT

#define FACT thread_end
static const struct fact_column thread_columns[] = {
	IDS,
	SHOWN("name", TYPE_THREAD, thread),
	SHOWN("ppid", TYPE_TASK_ID, parent),
	SHOWN("executable", TYPE_TEXT, executable),
	SHOWN("kernel_pid", TYPE_ID, kernel_pid),
	SHOWN("kernel_tid", TYPE_ID, kernel_tid),
	SHOWN("last_ts", TYPE_NUMBER, last_ns),
	SHOWN("is_bystander", TYPE_NUMBER, is_bystander),
	STORED(TYPE_NUMBER, missed_switches),
	STORED(TYPE_NUMBER, is_duplicate),
	STORED(TYPE_NUMBER, has_state),
};
#undef FACT

#define SCHEMA(KIND, name, type) \
	[FACT_##KIND] = { #name, sizeof(struct type), name##_columns, ARRAY_SIZE(name##_columns) },

const struct fact_schema fact_schemas[FACT_KIND_COUNT] = { FOR_EACH_FACT(SCHEMA) };

static bool has_beginning(const void *span)
{
	return ((const struct span *)span)->outcome != SPAN_NO_BEGIN;
}

static bool has_no_beginning(const void *span)
{
	return !has_beginning(span);
}

/* Leave out the idle threads, which share the id 0, and placeholders, which have no id. */
static bool is_listed_thread(const void *fact)
{
	const struct thread_end *end = fact;
	return task_id_shown(end->thread->id) > 0 && !end->is_duplicate;
}

static bool is_listed_state(const void *interval)
{
	const struct thread *thread = ((const struct interval *)interval)->thread;
	return task_id_shown(thread->id) > 0 && !thread_is_bystander(thread);
}

static bool is_last_of_hold(const void *hold)
{
	return !((const struct lock_hold *)hold)->waits_left;
}

const struct fact_table fact_tables[] = {
	{ "threads", FACT_THREAD, TOPIC_EVENTS, is_listed_thread,
	  .tested = MEMBER_BIT(thread_end, thread) | MEMBER_BIT(thread_end, is_duplicate) },
	{ "syscalls", FACT_CALL, TOPIC_SYSCALLS, has_beginning,
	  .tested = MEMBER_BIT(span, outcome) },
	{ "unmatched_exits", FACT_CALL, TOPIC_SYSCALLS, has_no_beginning,
	  .tested = MEMBER_BIT(span, outcome) },
	{ "spans", FACT_SPAN, TOPIC_SPANS, has_beginning, .tested = MEMBER_BIT(span, outcome) },
	{ "thread_states", FACT_STATE, TOPIC_SCHED, is_listed_state,
	  .tested = MEMBER_BIT(interval, thread), .has_final_threads = true },
	{ "allocations", FACT_HEAP_BLOCK, .topic = TOPIC_HEAP },
	{ "samples", FACT_SAMPLE, .topic = TOPIC_CPU },
	{ "stacks", FACT_STACK, .topic = TOPIC_EVENTS },
	{ "io", FACT_IO, .topic = TOPIC_IO, .yields_name = true },
	{ "sleeps", FACT_SLEEP, .topic = TOPIC_SLEEPS, .yields_name = true },
	{ "lock_waits", FACT_LOCK_WAIT, TOPIC_LOCKS, .is_completed_late = true,
	  .yields_name = true },
	{ "lock_holds", FACT_LOCK_HOLD, TOPIC_LOCKS, is_last_of_hold,
	  .tested = MEMBER_BIT(lock_hold, waits_left), .is_completed_late = true,
	  .yields_name = true },
	{ 0 },
};
