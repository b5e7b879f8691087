/*
 * Scans of a table of facts that is not stored yet. The model pushes rows and SQLite pulls them, so
 * they queue here. A scan that reaches the end leaves the table in the store.
 */
#include "analysis/sql/tables/scan.h"

struct fact_scan {
	struct scan public;
	struct scan_request request;
	struct pass *pass;
	struct row_writer writer;
	bool has_read_all, has_ended;

	/* The rows from one event. A queued cell has its text's offset in place of a pointer. */
	VECTOR(struct cell) cells;
	VECTOR(uint64_t) numbers;
	struct text texts;
	size_t taken; /* rows taken from the queue, with the current one */
};

static void queue_row(void *context, uint64_t number, const struct cell *row)
{
	struct fact_scan *scan = context;
	size_t count = scan->request.table->column_count;
	vector_push(&scan->numbers, number);
	vector_reserve(&scan->cells, scan->cells.count + count);
	struct cell *queued = scan->cells.items + scan->cells.count;
	scan->cells.count += count;
	for (column_set left = scan->request.used & ((1ULL << count) - 1); left; left &= left - 1) {
		int i = __builtin_ctzll(left);
		queued[i] = row[i];
		if (cell_has_bytes(row[i])) {
			queued[i].integer = (int64_t)scan->texts.length;
			text_append(&scan->texts, row[i].text, row[i].length);
		}
	}
}

void tell_if_absent(struct trace_set *traces, const struct fact_table *table)
{
	if (table->topic != TOPIC_EVENTS && !facts_exist(traces, FACT_BIT(table->kind)))
		trace_set_tell_gaps(traces, table->topic, COVERAGE_ABSENT);
}

static COLD void finish_some(struct fact_scan *scan)
{
	scan->has_read_all = true;
	scan->has_ended = scan->pass->set->is_cancelled || !pass_finish_some(scan->pass);
	if (scan->has_ended && !scan->pass->set->is_cancelled)
		tell_if_absent(scan->pass->set, scan->writer.table);
}

static bool next(struct scan *public)
{
	struct fact_scan *scan = (struct fact_scan *)public;
	if (scan->taken++ < scan->numbers.count)
		return true;
	scan->cells.count = scan->numbers.count = scan->texts.length = 0;
	scan->taken = 1;
	while (!scan->numbers.count && !scan->has_ended)
		if (unlikely(scan->has_read_all || !pass_next(scan->pass)))
			finish_some(scan);
	return scan->numbers.count;
}

static struct cell cell(struct scan *public, size_t column)
{
	struct fact_scan *scan = (struct fact_scan *)public;
	size_t first = (scan->taken - 1) * scan->request.table->column_count;
	struct cell found = scan->cells.items[first + column];
	if (cell_has_bytes(found))
		found.text = scan->texts.bytes + found.integer;
	return found;
}

static int64_t row_id(struct scan *public)
{
	struct fact_scan *scan = (struct fact_scan *)public;
	return (int64_t)scan->numbers.items[scan->taken - 1];
}

static void close_scan(struct scan *public)
{
	struct fact_scan *scan = (struct fact_scan *)public;
	auto_pass_close(&scan->pass);
	cell_maker_fini(&scan->writer.maker);
	vector_fini(&scan->cells);
	vector_fini(&scan->numbers);
	text_fini(&scan->texts);
	free(scan);
}

static struct error *begin_pass(struct trace_set *traces, struct fact_scan *scan)
{
	const struct scan_request *request = &scan->request;
	scan->writer = (struct row_writer){ .table = request->table->facts,
					    .used = request->used,
					    .begin_ns = request->begin_ns,
					    .end_ns = request->end_ns,
					    .put = queue_row,
					    .context = scan,
					    .maker.set = traces };
	const struct model_observer observer = row_writer_observer(&scan->writer);
	trace_set_tell_gaps(traces, request->table->facts->topic, COVERAGE_QUALIFIES);
	scan->pass = pass_new(traces);
	model_observe(pass_add_model(scan->pass), &observer);
	pass_store(scan->pass, observer.any_kinds, STORE_FOR_LATER);
	return pass_open(scan->pass);
}

struct error *fact_scan_open(struct trace_set *traces, const struct scan_request *request,
			     struct scan **out)
{
	struct fact_scan *scan = NEW(struct fact_scan);
	*scan = (struct fact_scan){
		.public = { .next = next,
			    .cell = cell,
			    .row_id = row_id,
			    .close = close_scan,
			    .reads_from_start = true },
		.request = *request,
		.has_ended = !request->table->facts,
	};
	AUTO(scan_close) struct scan *public = &scan->public;
	if (request->table->facts)
		TRY(begin_pass(traces, scan));
	else
		coverage_put_rows(traces->coverage, queue_row, scan);
	*out = TAKE(public);
	return NULL;
}
