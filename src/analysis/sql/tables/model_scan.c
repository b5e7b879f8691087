/* Scans of the model's tables. The model pushes rows and SQLite pulls them, so they queue here. */
#include "analysis/sql/tables/scan.h"

struct model_scan {
	struct scan public;
	struct scan_request request;
	struct pass *pass;
	struct row_writer writer;
	bool has_read_all;

	/* The rows from one event. A queued cell has its text's offset in place of a pointer. */
	VECTOR(struct cell) cells;
	VECTOR(uint64_t) numbers;
	struct text texts;
	size_t taken; /* rows taken from the queue, with the current one */
};

static void queue_row(void *context, uint64_t number, const struct cell *row)
{
	struct model_scan *scan = context;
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

/*
 * Return whether any last rows are queued. If the table is empty because its events were not
 * recorded, warn, so that a count of 0 does not pass for an answer.
 */
static bool end_rows(struct model_scan *scan)
{
	enum topic topic = scan->request.table->model->topic;
	if (!scan->writer.row_count && topic != TOPIC_EVENTS && !scan->pass->all->is_cancelled)
		passes_tell_gaps(scan->pass->all, topic, COVERAGE_ABSENT);
	return scan->numbers.count;
}

static bool next(struct scan *public)
{
	struct model_scan *scan = (struct model_scan *)public;
	const struct model_table *table = scan->request.table->model;
	if (scan->taken++ < scan->numbers.count)
		return true;
	scan->cells.count = scan->numbers.count = scan->texts.length = 0;
	scan->taken = 1;
	while (!scan->numbers.count) {
		if (unlikely(scan->has_read_all)) {
			if (!table->put_more || !table->put_more(&scan->writer))
				return end_rows(scan);
		} else if (unlikely(!pass_next(scan->pass))) {
			model_finish(scan->pass->model);
			scan->has_read_all = true;
		}
	}
	return true;
}

static struct cell cell(struct scan *public, size_t column)
{
	struct model_scan *scan = (struct model_scan *)public;
	size_t first = (scan->taken - 1) * scan->request.table->column_count;
	struct cell found = scan->cells.items[first + column];
	if (cell_has_bytes(found))
		found.text = scan->texts.bytes + found.integer;
	return found;
}

static int64_t row_id(struct scan *public)
{
	struct model_scan *scan = (struct model_scan *)public;
	return (int64_t)scan->numbers.items[scan->taken - 1];
}

static void close_scan(struct scan *public)
{
	struct model_scan *scan = (struct model_scan *)public;
	pass_close(scan->pass);
	row_writer_fini(&scan->writer, scan->request.table->model);
	vector_fini(&scan->cells);
	vector_fini(&scan->numbers);
	text_fini(&scan->texts);
	free(scan);
}

struct error *model_scan_open(struct passes *passes, const struct scan_request *request,
			      struct scan **out)
{
	struct pass *pass;
	TRY(pass_open(passes, &pass));
	struct model_scan *scan = NEW(struct model_scan);
	*scan = (struct model_scan){
		.public = { .next = next,
			    .cell = cell,
			    .row_id = row_id,
			    .close = close_scan,
			    .reads_from_start = true },
		.request = *request,
		.pass = pass,
		.has_read_all = request->table->model->needs_no_events,
		.writer = { .used = request->used,
			    .begin_ns = request->begin_ns,
			    .end_ns = request->end_ns,
			    .put = queue_row,
			    .context = scan },
	};
	pass_add_model(pass, request->table->model->attributes_events);
	row_writer_start(&scan->writer, request->table->model, pass);
	if (!scan->has_read_all)
		passes_tell_gaps(passes, request->table->model->topic, COVERAGE_QUALIFIES);
	*out = &scan->public;
	return NULL;
}
