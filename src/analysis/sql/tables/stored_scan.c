/* Scans of a table of facts in the store. A cell is made only when it is asked for. */
#include "analysis/facts/store/table_cursor.h"
#include "analysis/sql/tables/scan.h"

struct stored_scan {
	struct scan public;
	const struct fact_table *table;
	struct table_cursor *cursor;
	struct fact_batch batch;
	size_t taken; /* of the batch, with the current fact */
	const void *fact;
	struct cell_maker maker;
};

static bool next(struct scan *public)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	do {
		if (scan->taken == scan->batch.count) {
			scan->taken = scan->batch.count = 0;
			if (!table_cursor_next(scan->cursor, &scan->batch)) {
				public->error = public->error ?: table_cursor_check(scan->cursor);
				return false;
			}
		}
		scan->fact = fact_batch_at(&scan->batch, scan->taken++);
	} while (scan->table->has_row && !scan->table->has_row(scan->fact));
	return true;
}

static struct cell cell(struct scan *public, size_t column)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	return fact_cell(&scan->maker, &fact_schemas[scan->table->kind], column, scan->fact);
}

static int64_t row_id(struct scan *public)
{
	const struct stored_scan *scan = (struct stored_scan *)public;
	return (int64_t)scan->batch.first_row + scan->batch.rows[scan->taken - 1];
}

static void close_scan(struct scan *public)
{
	struct stored_scan *scan = (struct stored_scan *)public;
	table_cursor_free(scan->cursor);
	cell_maker_fini(&scan->maker);
	free(scan);
}

struct error *stored_scan_open(struct trace_set *set, struct stored_table *stored,
			       const struct scan_request *request, struct scan **out)
{
	const struct fact_table *table = request->table->facts;
	struct table_filter filter = { .begin_ns = request->begin_ns,
				       .end_ns = request->end_ns,
				       .members = fact_table_members(table, request->used),
				       .reports_progress = true };
	if (request->table->time_column != NO_COLUMN && request->begin_ns <= request->end_ns)
		filter.test = (struct fact_test){ fact_schemas[table->kind].columns->member,
						  request->begin_ns, request->end_ns };
	struct table_cursor *cursor;
	TRY(table_cursor_new(set, stored, &filter, &cursor));
	struct stored_scan *scan = NEW(struct stored_scan);
	*scan = (struct stored_scan){
		.public = { .next = next, .cell = cell, .row_id = row_id, .close = close_scan },
		.table = table,
		.cursor = cursor,
		.maker.set = set,
	};
	*out = &scan->public;
	return NULL;
}
