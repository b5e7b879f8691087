#include "analysis/sql/tables/fact_rows.h"

static enum cell_type cell_type_of(enum fact_type type)
{
	switch (type) {
	case TYPE_LABEL:
	case TYPE_ERROR:
	case TYPE_TEXT:
	case TYPE_FIELDS:
	case TYPE_NAME:
	case TYPE_KIND:
	case TYPE_LOCK_NAME:
	case TYPE_PATH:
	case TYPE_HOST:
	case TYPE_THREAD:
	case TYPE_WAKER:
		return CELL_TEXT;
	default:
		return CELL_INTEGER;
	}
}

size_t fact_table_columns(const struct fact_table *table, struct column out[MAX_FACT_COLUMNS])
{
	const struct fact_schema *schema = &fact_schemas[table->kind];
	size_t count = 0;
	for (; count < schema->column_count && schema->columns[count].name; count++)
		out[count] = (struct column){ .name = schema->columns[count].name,
					      .type = cell_type_of(schema->columns[count].type) };
	return count;
}

void cell_maker_fini(struct cell_maker *maker)
{
	scratch_fini(&maker->scratch);
	kept_event_fini(&maker->payload);
}

static struct cell fields_cell(struct cell_maker *maker, const struct kept_event *event)
{
	if (event && event->load) {
		kept_event_copy(&maker->payload, event);
		event = &maker->payload;
	}
	return event && kept_payload(event)
		       ? field_cell(&maker->scratch, kept_payload(event), event->values)
		       : string_cell("{}");
}

static void put_path(struct sink *sink, const struct stack *stack)
{
	if (stack->caller) {
		put_path(sink, stack->caller);
		sink_put(sink, ";");
	}
	sink_put(sink, stack->frame->function);
}

static struct cell task_cell(const struct cell_maker *maker, struct task_id id)
{
	return id_cell(trace_set_task_id(maker->set, id));
}

static struct cell cell_of_object(struct cell_maker *maker, enum fact_type type, const void *object)
{
	const struct thread *thread = object;
	const struct waker *waker = object;
	switch (type) {
	case TYPE_KIND:
		return string_cell(((const struct span_kind *)object)->name);
	case TYPE_LOCK_NAME:
		return string_cell(((const struct lock_name *)object)->text);
	case TYPE_STACK:
		return integer_cell((int64_t)((const struct stack *)object)->id);
	case TYPE_PATH:
		put_path(scratch_begin(&maker->scratch), object);
		return scratch_cell(&maker->scratch);
	case TYPE_HOST:
		return string_cell(thread->host_name);
	case TYPE_PID:
		return task_cell(maker, thread->process->id);
	case TYPE_TID:
		return task_cell(maker, thread->id);
	case TYPE_THREAD:
		return string_cell(thread->name);
	case TYPE_WAKER:
		return string_cell(waker->name);
	case TYPE_WAKER_TID:
		return task_cell(maker, waker->id);
	default:
		return string_cell(object);
	}
}

/* A fact that has an end has its `ts` first. */
struct cell fact_cell(struct cell_maker *maker, const struct fact_schema *schema, size_t column,
		      const void *fact)
{
	const struct fact_column *shown = &schema->columns[column];
	if ((shown->null_if.size && fact_number(fact, shown->null_if)) ||
	    (shown->null_unless.size && !fact_number(fact, shown->null_unless)))
		return NULL_CELL;
	if (shown->type >= TYPE_TEXT) {
		const void *object = fact_pointer(fact, shown->member);
		return shown->type == TYPE_FIELDS ? fields_cell(maker, object)
		       : object			  ? cell_of_object(maker, shown->type, object)
						  : NULL_CELL;
	}
	int64_t number = fact_number(fact, shown->member);
	struct task_id id;
	switch (shown->type) {
	case TYPE_ID:
		return id_cell((int32_t)number);
	case TYPE_LABEL:
		return string_cell(shown->labels[number]);
	case TYPE_ERROR:
		return is_error_result(number) ? string_cell(call_error_name(number) ?: "?")
					       : NULL_CELL;
	case TYPE_TASK_ID:
		memcpy(&id, &number, sizeof(id));
		return task_cell(maker, id);
	case TYPE_END:
		return integer_cell(
			(int64_t)elapsed_ns(fact_number(fact, schema->columns->member), number));
	default:
		return integer_cell(number);
	}
}

static void put_row(void *context, enum fact_kind kind, const void *fact)
{
	struct row_writer *writer = context;
	uint64_t number = writer->fact_count++;
	if (writer->table->has_row && !writer->table->has_row(fact))
		return;
	if (writer->time_column) {
		int64_t time_ns = fact_number(fact, writer->time_column->member);
		if (time_ns < writer->begin_ns || time_ns > writer->end_ns)
			return;
	}
	struct cell row[MAX_FACT_COLUMNS];
	for (column_set left = writer->used; left; left &= left - 1) {
		size_t column = __builtin_ctzll(left);
		row[column] = fact_cell(&writer->maker, &fact_schemas[kind], column, fact);
	}
	writer->put(writer->context, number, row);
}

struct model_observer row_writer_observer(struct row_writer *writer)
{
	struct column columns[MAX_FACT_COLUMNS];
	const struct fact_column *first = fact_schemas[writer->table->kind].columns;
	writer->used &= (1U << fact_table_columns(writer->table, columns)) - 1;
	writer->time_column = first->type == TYPE_BEGIN ? first : NULL;
	return (struct model_observer){ .any = put_row,
					.any_kinds = FACT_BIT(writer->table->kind),
					.context = writer };
}
