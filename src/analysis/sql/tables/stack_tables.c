/* The tables `samples` and `stacks`. */
#include "analysis/sql/tables/model_tables.h"

static const struct column sample_columns[] = {
	{ "ts", CELL_INTEGER, false },	      THREAD_COLUMNS,
	{ "period_ns", CELL_INTEGER, false }, { "stack", CELL_INTEGER, false },
	{ "profiler", CELL_TEXT, false },
};

static void on_sample(void *context, const struct sample *sample)
{
	struct row_writer *writer = context;
	if (!row_writer_wants(writer, sample->time_ns))
		return;
	const struct cell row[ARRAY_SIZE(sample_columns)] = {
		integer_cell(sample->time_ns),
		THREAD_CELLS(writer, sample->thread),
		integer_cell((int64_t)sample->period_ns),
		integer_cell((int64_t)sample->stack->id),
		string_cell(sample->is_java ? "java" : "clock"),
	};
	row_writer_put(writer, row);
}

const struct model_table samples_table = {
	.name = "samples",
	.topic = TOPIC_CPU,
	.columns = sample_columns,
	.column_count = ARRAY_SIZE(sample_columns),
	.observer.sample = on_sample,
};

static const struct column stack_columns[] = {
	{ "stack", CELL_INTEGER, false }, { "caller", CELL_INTEGER, false },
	{ "depth", CELL_INTEGER, false }, { "function", CELL_TEXT, false },
	{ "file", CELL_TEXT, false },	  { "line", CELL_INTEGER, false },
	{ "binary", CELL_TEXT, false },	  { "is_inlined", CELL_INTEGER, false },
	{ "path", CELL_TEXT, false },
};

static void put_path(struct sink *sink, const struct stack *stack)
{
	if (stack->caller) {
		put_path(sink, stack->caller);
		sink_put(sink, ";");
	}
	sink_put(sink, stack->frame->function);
}

static struct cell path_cell(struct row_writer *writer, const struct stack *stack)
{
	if (!column_set_has(writer->used, ARRAY_SIZE(stack_columns) - 1))
		return NULL_CELL;
	put_path(scratch_begin(&writer->scratch), stack);
	return scratch_cell(&writer->scratch);
}

/* A stack can be defined after its first use, so all come at the end. */
static bool put_next_stack(struct row_writer *writer)
{
	const struct stack *stack =
		stack_table_next(model_stacks(writer->pass->model), writer->state);
	if (!stack)
		return false;
	const struct frame *frame = stack->frame;
	const struct cell row[ARRAY_SIZE(stack_columns)] = {
		integer_cell((int64_t)stack->id),
		stack->caller ? integer_cell((int64_t)stack->caller->id) : NULL_CELL,
		integer_cell(stack->depth),
		string_cell(frame->function),
		string_cell(frame->file),
		frame->line ? integer_cell(frame->line) : NULL_CELL,
		string_cell(frame->binary),
		integer_cell(frame->is_inlined),
		path_cell(writer, stack),
	};
	writer->row_count++;
	row_writer_put(writer, row);
	return true;
}

static void *new_position(void)
{
	return NEW(size_t);
}

const struct model_table stacks_table = {
	.name = "stacks",
	.columns = stack_columns,
	.column_count = ARRAY_SIZE(stack_columns),
	.new_state = new_position,
	.put_more = put_next_stack,
	.free_state = free,
};
