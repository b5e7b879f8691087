#include "analysis/sql/tables/all_rows.h"

#include "analysis/facts/final_threads.h"

#define EVENTS_BETWEEN_CHECKS 1024

struct table_feed {
	struct all_rows *rows;
	size_t number;
	struct row_writer writer; /* its table is NULL for the coverage */
	struct model_observer to_writer;
	struct member begin, end, thread; /* for the scope; a fact may lack any */
};

void all_rows_fini(struct all_rows *rows)
{
	auto_pass_close(&rows->pass);
	vector_foreach(feed, &rows->feeds)
		cell_maker_fini(&(*feed)->writer.maker);
	vector_free_items(&rows->feeds);
	vector_fini(&rows->shapes);
	auto_arena_free(&rows->arena);
}

static void put_row(void *context, uint64_t number, const struct cell *row)
{
	(void)number;
	const struct table_feed *feed = context;
	feed->rows->put_row(feed->rows->context, feed->number, row);
}

static struct member find_member(const struct fact_schema *schema, enum fact_type type)
{
	for (size_t i = 0; i < schema->column_count; i++)
		if (schema->columns[i].type == type)
			return schema->columns[i].member;
	return (struct member){ 0 };
}

void all_rows_add(struct all_rows *rows, const struct sql_table *table, size_t number)
{
	struct table_feed *feed = NEW(struct table_feed);
	*feed = (struct table_feed){ .rows = rows,
				     .number = number,
				     .writer = { .table = table->facts,
						 .used = ~(column_set)0,
						 .begin_ns = INT64_MIN,
						 .end_ns = INT64_MAX,
						 .put = put_row,
						 .context = feed,
						 .maker.set = rows->set } };
	vector_push(&rows->feeds, feed);
	if (!table->facts)
		return;
	const struct fact_schema *schema = &fact_schemas[table->facts->kind];
	feed->to_writer = row_writer_observer(&feed->writer);
	feed->begin = find_member(schema, TYPE_BEGIN);
	feed->end = find_member(schema, TYPE_END);
	feed->thread = find_member(schema, TYPE_TID);
}

static void take_fact(void *context, enum fact_kind kind, const void *fact)
{
	const struct table_feed *feed = context;
	const struct report_scope *scope = feed->rows->scope;
	if (feed->begin.size &&
	    (fact_number(fact, feed->begin) > scope->end_ns ||
	     fact_number(fact, feed->end.size ? feed->end : feed->begin) < scope->begin_ns))
		return;
	if (!feed->thread.size || report_scope_has_thread(scope, fact_pointer(fact, feed->thread)))
		feed->to_writer.any(feed->to_writer.context, kind, fact);
}

static struct model_observer observer_of(struct table_feed *feed)
{
	return (struct model_observer){ .any = take_fact,
					.any_kinds = feed->to_writer.any_kinds,
					.context = feed };
}

static bool is_late(const struct table_feed *feed)
{
	return feed->writer.table && fact_table_needs(feed->writer.table);
}

static enum ctf_want meet_class(void *context, const struct ctf_event_class *class)
{
	struct all_rows *rows = context;
	if (!rows->put_event)
		return CTF_WANT_NOTHING;
	*vector_slot(&rows->shapes, class->index) = ARENA_NEW(rows->arena, struct event_shape);
	event_shape_init(rows->shapes.items[class->index], rows->arena, class);
	rows->shapes.items[class->index]->ignores_model = !rows->has_switches;
	return CTF_WANT_FIELDS;
}

struct error *all_rows_open(struct all_rows *rows)
{
	struct pass *pass = rows->pass = pass_new(rows->set);
	rows->arena = arena_new();
	pass->meet_class = meet_class;
	pass->context = rows;
	pass_add_model(pass);
	fact_set late_kinds = 0;
	vector_foreach(feed, &rows->feeds) {
		const struct model_observer observer = observer_of(*feed);
		if (is_late(*feed))
			late_kinds |= fact_table_needs((*feed)->writer.table);
		else if (observer.any_kinds)
			model_observe(pass->model, &observer);
	}
	pass_store(pass, late_kinds, STORE_NEEDED);
	TRY(pass_open(pass));
	rows->has_switches = traces_have_switches(pass->reader);
	return NULL;
}

static bool has_id(const id_vector *ids, const struct ctf_event *event, const char *own_name)
{
	// The name of the kernel's id lacks the "v".
	for (const char *name = own_name; name <= own_name + 1; name++) {
		const struct ctf_field *field =
			ctf_context_of_kind(event->class, name, CTF_INTEGER);
		vector_foreach(id, ids)
			if (field && ctf_event_value(event, field)->i == *id)
				return true;
	}
	return false;
}

static bool has_event(const struct all_rows *rows, const struct ctf_event *event)
{
	const struct report_scope *scope = rows->scope;
	if (event->time_ns < scope->begin_ns || event->time_ns > scope->end_ns)
		return false;
	if (!scope->pids.count && !scope->tids.count)
		return true;
	// The row of a context switch is of the thread that leaves, but the model has moved on.
	const struct thread *thread = model_thread(rows->pass->model);
	const struct ctf_field *tid = rows->shapes.items[event->class->index]->tid;
	if (tid && !task_id_is(thread->id, (int32_t)ctf_event_value(event, tid)->i))
		return has_id(&scope->pids, event, "vpid") || has_id(&scope->tids, event, "vtid");
	return report_scope_has_thread(scope, thread);
}

/* The pass has put these facts in the store, where their names are filled in. */
static struct error *put_late_rows(const struct all_rows *rows, struct table_feed *feed)
{
	const struct fact_table *table = feed->writer.table;
	AUTO(final_threads_free) struct final_threads *threads = NULL;
	TRY(facts_need_tables(rows->set, fact_table_needs(table)));
	if (table->has_final_threads)
		TRY(final_threads_read(rows->set, &threads));
	const struct model_observer observer = observer_of(feed);
	return facts_read(rows->set, &(struct fact_query){ .observers = &observer,
							   .observer_count = 1,
							   .begin_ns = rows->scope->begin_ns,
							   .end_ns = rows->scope->end_ns,
							   .final_threads = threads });
}

struct error *all_rows_run(struct all_rows *rows)
{
	const struct ctf_event *event;
	for (uint64_t count = 0; (event = pass_next(rows->pass)); count++) {
		if (rows->put_event && has_event(rows, event))
			rows->put_event(rows->context, event,
					rows->shapes.items[event->class->index]);
		if (count % EVENTS_BETWEEN_CHECKS == 0 && rows->has_failed(rows->context))
			return NULL;
	}
	if (rows->set->is_cancelled)
		return error_new(ERROR_FAILED, "interrupted");
	pass_finish(rows->pass);
	vector_foreach(feed, &rows->feeds) {
		if (is_late(*feed))
			TRY(put_late_rows(rows, *feed));
		else if (!(*feed)->writer.table)
			coverage_put_rows(rows->set->coverage, put_row, *feed);
	}
	return NULL;
}
