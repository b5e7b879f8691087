#include "analysis/sql/tables/model_tables.h"

void row_writer_start(struct row_writer *writer, const struct model_table *table,
		      const struct pass *pass)
{
	writer->pass = pass;
	writer->state = table->new_state ? table->new_state() : NULL;
	struct model_observer observer = table->observer;
	observer.context = writer;
	model_observe(pass->model, &observer);
}

void row_writer_fini(struct row_writer *writer, const struct model_table *table)
{
	if (writer->state)
		table->free_state(writer->state);
	scratch_fini(&writer->scratch);
}

/* Calls and spans begin alike. */
#define SPAN_COLUMNS                                                                          \
	{ "ts", CELL_INTEGER, false }, { "duration_ns", CELL_INTEGER, false },                \
		{ "name", CELL_TEXT, false }, THREAD_COLUMNS, { "fields", CELL_TEXT, false }, \
	{                                                                                     \
		"outcome", CELL_TEXT, false                                                   \
	}
#define SPAN_FIELDS_COLUMN 7
#define SPAN_CELLS(writer, span)                                                              \
	integer_cell((span)->begin_ns), duration_cell(span), string_cell((span)->kind->name), \
		THREAD_CELLS(writer, (span)->thread), fields_cell(writer, span),              \
		string_cell(span_outcome_names[(span)->outcome])

/* Only one that the reports would time has a duration. */
static struct cell duration_cell(const struct span *span)
{
	return span->outcome == SPAN_COMPLETE
		       ? integer_cell((int64_t)elapsed_ns(span->begin_ns, span->end_ns))
		       : NULL_CELL;
}

static struct cell fields_cell(struct row_writer *writer, const struct span *span)
{
	return column_set_has(writer->used, SPAN_FIELDS_COLUMN)
		       ? kept_event_cell(&writer->scratch, span->begin)
		       : NULL_CELL;
}

static const struct column call_columns[] = {
	SPAN_COLUMNS,
	{ "ret", CELL_INTEGER, false },
	{ "error", CELL_TEXT, false },
	{ "file", CELL_TEXT, false },
};

static void put_call(struct row_writer *writer, const struct span *call)
{
	if (!row_writer_wants(writer, call->begin_ns))
		return;
	const struct cell row[ARRAY_SIZE(call_columns)] = {
		SPAN_CELLS(writer, call),
		call->has_result ? integer_cell(call->result) : NULL_CELL,
		call_failed(call) ? string_cell(call_error_name(call->result) ?: "?") : NULL_CELL,
		string_cell(call->file),
	};
	row_writer_put(writer, row);
}

static void on_call(void *writer, const struct span *call)
{
	if (call->outcome != SPAN_NO_BEGIN)
		put_call(writer, call);
}

static void on_unmatched_exit(void *writer, const struct span *call)
{
	if (call->outcome == SPAN_NO_BEGIN)
		put_call(writer, call);
}

const struct model_table syscalls_table = {
	.name = "syscalls",
	.topic = TOPIC_SYSCALLS,
	.columns = call_columns,
	.column_count = ARRAY_SIZE(call_columns),
	.observer.call = on_call,
};

const struct model_table unmatched_exits_table = {
	.name = "unmatched_exits",
	.topic = TOPIC_SYSCALLS,
	.columns = call_columns,
	.column_count = ARRAY_SIZE(call_columns),
	.observer.call = on_unmatched_exit,
};

static const struct column span_columns[] = { SPAN_COLUMNS, { "depth", CELL_INTEGER, false } };

static void on_span(void *writer, const struct span *span)
{
	if (span->outcome == SPAN_NO_BEGIN || !row_writer_wants(writer, span->begin_ns))
		return;
	const struct cell row[ARRAY_SIZE(span_columns)] = { SPAN_CELLS(writer, span),
							    integer_cell(span->depth) };
	row_writer_put(writer, row);
}

static const struct model_table spans_table = {
	.name = "spans",
	.topic = TOPIC_SPANS,
	.columns = span_columns,
	.column_count = ARRAY_SIZE(span_columns),
	.observer.span = on_span,
};

/* Leave out the idle threads, which share the id 0, and placeholders, which have no id. */
static bool is_listed(const struct thread *thread)
{
	return task_id_shown(thread->id) > 0;
}

static const struct column state_columns[] = {
	{ "ts", CELL_INTEGER, false },	      { "duration_ns", CELL_INTEGER, false },
	{ "state", CELL_TEXT, false },	      THREAD_COLUMNS,
	{ "cpu", CELL_INTEGER, false },	      { "waker", CELL_TEXT, false },
	{ "waker_tid", CELL_INTEGER, false }, { "syscall", CELL_TEXT, false },
	{ "file", CELL_TEXT, false },
};

static void on_interval(void *context, const struct interval *interval)
{
	static const char *const names[] = { [STATE_UNKNOWN] = "unknown",
					     [STATE_RUNNING] = "running",
					     [STATE_RUNNABLE] = "runnable",
					     [STATE_BLOCKED] = "blocked" };
	struct row_writer *writer = context;
	if (!is_listed(interval->thread) || thread_is_bystander(interval->thread) ||
	    !row_writer_wants(writer, interval->begin_ns))
		return;
	const struct waker *waker = interval->waker;
	bool leaves_cpu = interval->state == STATE_RUNNING && !interval->is_cut;
	const struct cell row[ARRAY_SIZE(state_columns)] = {
		integer_cell(interval->begin_ns),
		integer_cell((int64_t)elapsed_ns(interval->begin_ns, interval->end_ns)),
		string_cell(names[interval->state]),
		THREAD_CELLS(writer, interval->thread),
		id_cell(leaves_cpu ? model_cpu(writer->pass->model) : NO_ID),
		waker ? string_cell(waker->name) : NULL_CELL,
		waker ? task_cell(writer, waker->id) : NULL_CELL,
		string_cell(interval->call),
		string_cell(interval->file),
	};
	row_writer_put(writer, row);
}

static const struct model_table thread_states_table = {
	.name = "thread_states",
	.topic = TOPIC_SCHED,
	.columns = state_columns,
	.column_count = ARRAY_SIZE(state_columns),
	.observer.interval = on_interval,
};

static const struct column thread_columns[] = {
	{ "host", CELL_TEXT, false },	       { "pid", CELL_INTEGER, false },
	{ "tid", CELL_INTEGER, false },	       { "name", CELL_TEXT, false },
	{ "ppid", CELL_INTEGER, false },       { "executable", CELL_TEXT, false },
	{ "kernel_pid", CELL_INTEGER, false }, { "kernel_tid", CELL_INTEGER, false },
	{ "last_ts", CELL_INTEGER, false },    { "is_bystander", CELL_INTEGER, false },
};

static void on_thread(void *writer, const struct thread *thread)
{
	if (!is_listed(thread) || thread->is_duplicate || !row_writer_wants(writer, 0))
		return;
	const struct process *process = thread->process;
	const struct cell row[ARRAY_SIZE(thread_columns)] = {
		THREAD_CELLS(writer, thread),
		task_cell(writer, process->parent),
		string_cell(process->executable),
		id_cell(process->id.kernel),
		id_cell(thread->id.kernel),
		integer_cell(thread->last_seen_ns),
		integer_cell(thread_is_bystander(thread)),
	};
	row_writer_put(writer, row);
}

static const struct model_table threads_table = {
	.name = "threads",
	.columns = thread_columns,
	.column_count = ARRAY_SIZE(thread_columns),
	.attributes_events = true,
	.observer.thread = on_thread,
};

const struct model_table *const model_tables[] = {
	&threads_table, &syscalls_table,      &unmatched_exits_table,
	&spans_table,	&thread_states_table, &allocations_table,
	&samples_table, &stacks_table,	      &coverage_table,
	NULL,
};
