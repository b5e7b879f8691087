#include "analysis/sql/columns/summary.h"

#include "analysis/sql/columns/block_workers.h"
#include "analysis/sql/columns/partial_rows.h"
#include "analysis/sql/sort_keys.h"
#include "base/hash.h"

#include <math.h>

struct placed_row {
	const struct partial_rows *owner;
	struct partial_row *row;
};

struct summary {
	const struct summary_request *request;
	pthread_mutex_t spill_lock; /* guards the request's spill */
	size_t worker_count, worker_bytes;
	struct partial_rows *shares[MAX_WORKERS];
	VECTOR(struct placed_row) rows;
};

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->worker_count; i++)
		partial_rows_free(summary->shares[i]);
	vector_fini(&summary->rows);
	free(summary);
}

static size_t share_bytes(const struct partial_rows *rows)
{
	return partial_rows_bytes(rows) + rows->count * sizeof(struct placed_row);
}

static bool add_block(void *context, unsigned worker, struct block_reader *reader)
{
	const struct summary *summary = context;
	struct partial_rows *rows = summary->shares[worker];
	partial_rows_add(rows, reader);
	return !rows->error && share_bytes(rows) < summary->worker_bytes;
}

static bool is_sum_of_reals(const struct measure *measure)
{
	return measure->value->type == CELL_REAL && measure->parts >> MEASURE_SUM & 1;
}

/* Integers give the same sum in any order, unless it overflows on the way or a real rounds it. */
static bool is_sum_exact(const struct summary *summary, size_t index)
{
	const struct measure *measure = &summary->request->measures.items[index];
	if (is_sum_of_reals(measure))
		vector_foreach(placed, &summary->rows)
			if (!isfinite(tally_of(placed->owner, placed->row, index)->real_sum))
				return false;
	unsigned __int128 magnitude = 0;
	for (size_t i = 0; i < summary->worker_count; i++)
		magnitude += summary->shares[i]->measures[index].magnitude;
	return magnitude <=
	       (measure->is_summed_as_real ? 1ULL << 53 : INT64_MAX) / summary->request->most_uses;
}

static struct cell key_cell(const struct summary_request *request, const struct partial_row *row,
			    size_t key)
{
	enum cell_type type = request->keys.items[key]->type;
	if (row->null_keys >> key & 1)
		return NULL_CELL;
	return type == CELL_TEXT
		       ? text_cell(value_text(row->keys[key]), strlen(value_text(row->keys[key])))
		       : (struct cell){ type, .integer = row->keys[key] };
}

static void append_keys(struct text *out, const struct summary_request *request,
			const struct partial_row *row, unsigned keys)
{
	for (; keys; keys &= keys - 1) {
		struct cell cell = key_cell(request, row, __builtin_ctz(keys));
		text_append(out, &cell.type, sizeof(cell.type));
		if (cell.type == CELL_TEXT)
			text_append(out, cell.text, cell.length + 1);
		else if (cell.type != CELL_NULL)
			text_append(out, &cell.integer, sizeof(cell.integer));
	}
}

/* It is so if adding the decided keys to the deciding ones makes no more distinct values. */
static bool are_keys_decided(const struct summary *summary)
{
	const struct summary_request *request = summary->request;
	if (!(request->decided_keys & ~request->deciding_keys))
		return true;
	AUTO_FINI(map) deciding = { 0 }, both = { 0 };
	AUTO_TEXT struct text keys = { 0 };
	vector_foreach(placed, &summary->rows) {
		keys.length = 0;
		text_append(&keys, "", 1);
		append_keys(&keys, request, placed->row, request->deciding_keys);
		bool is_new = map_add(&deciding, keys.bytes, keys.length);
		append_keys(&keys, request, placed->row, request->decided_keys);
		if (map_add(&both, keys.bytes, keys.length) != is_new)
			return false;
	}
	return true;
}

/* Each worker met its own rows in order. */
static void merge_shares(struct summary *summary)
{
	size_t taken[MAX_WORKERS] = { 0 };
	for (;;) {
		struct placed_row first = { 0 };
		size_t worker = 0;
		for (size_t i = 0; i < summary->worker_count; i++) {
			const struct partial_rows *share = summary->shares[i];
			if (taken[i] < share->count &&
			    (!first.row ||
			     partial_row_at(share, taken[i])->first_row < first.row->first_row)) {
				first = (struct placed_row){ share,
							     partial_row_at(share, taken[i]) };
				worker = i;
			}
		}
		if (!first.row)
			return;
		taken[worker]++;
		vector_push(&summary->rows, first);
	}
}

struct error *summary_make(const struct summary_request *request, size_t *bytes_left,
			   struct summary **out)
{
	*out = NULL;
	AUTO(summary_free) struct summary *summary = NEW(struct summary);
	*summary = (struct summary){ .request = request,
				     .spill_lock = PTHREAD_MUTEX_INITIALIZER,
				     .worker_count = block_workers_for(request->source) };
	vector_foreach(measure, &request->measures)
		summary->worker_count = is_sum_of_reals(measure) ? 1 : summary->worker_count;
	// Checking which keys decide others takes about twice as much again.
	summary->worker_bytes = *bytes_left / summary->worker_count /
				(request->decided_keys & ~request->deciding_keys ? 3 : 1);
	for (size_t i = 0; i < summary->worker_count; i++)
		summary->shares[i] = partial_rows_new(request, &summary->spill_lock);

	bool is_whole;
	TRY(block_job_run(&(struct block_job){ .source = request->source,
					       .conditions = &request->conditions,
					       .workers = summary->worker_count,
					       .visit = add_block,
					       .context = summary },
			  &is_whole));
	size_t bytes = 0;
	for (size_t i = 0; i < summary->worker_count; i++) {
		if (is_whole)
			partial_rows_finish(summary->shares[i]);
		TRY(TAKE(summary->shares[i]->error));
		bytes += share_bytes(summary->shares[i]);
	}
	if (!is_whole)
		return NULL;
	merge_shares(summary);
	for (size_t i = 0; i < request->measures.count; i++)
		if (!is_sum_exact(summary, i))
			return NULL;
	if (!are_keys_decided(summary))
		return NULL;
	*bytes_left -= MIN(bytes, *bytes_left);
	*out = TAKE(summary);
	return NULL;
}

struct summary_scan {
	struct scan public;
	const struct summary *summary;
	size_t taken; /* with the current row */
	struct text extents;
};

static bool next(struct scan *public)
{
	struct summary_scan *scan = (struct summary_scan *)public;
	return scan->taken++ < scan->summary->rows.count;
}

static struct cell extents_cell(struct text *out, const struct partial_rows *owner,
				const struct tally *tally)
{
	out->length = 0;
	for (uint64_t at = tally->last_extent; at; at = owner->extents.items[at - 1].previous)
		text_append(out, &owner->extents.items[at - 1].keys, sizeof(struct key_extent));
	return (struct cell){ CELL_BLOB, out->length, .text = out->bytes };
}

static struct cell cell(struct scan *public, size_t column)
{
	struct summary_scan *scan = (struct summary_scan *)public;
	const struct summary_request *request = scan->summary->request;
	struct placed_row placed = scan->summary->rows.items[scan->taken - 1];
	if (!column--)
		return integer_cell(placed.row->count);
	if (column < request->keys.count)
		return key_cell(request, placed.row, column);
	column -= request->keys.count;
	enum measure_part part = column % MEASURE_PARTS;
	enum cell_type type = request->measures.items[column / MEASURE_PARTS].value->type;
	const struct tally *tally = tally_of(placed.owner, placed.row, column / MEASURE_PARTS);
	if (part == MEASURE_COUNT)
		return integer_cell(placed.row->count - tally->null_count);
	if (placed.row->count == tally->null_count)
		return NULL_CELL;
	if (part == MEASURE_SUM)
		return (struct cell){ type, .integer = (int64_t)tally->sum };
	if (part == MEASURE_VALUES)
		return extents_cell(&scan->extents, placed.owner, tally);
	int64_t extreme = part == MEASURE_LEAST ? tally->least : tally->most;
	return type == CELL_REAL ? (struct cell){ type, .real = real_of_key(extreme ^ SIGN_BIT) }
				 : integer_cell(extreme);
}

static int64_t row_id(struct scan *public)
{
	return (int64_t)((struct summary_scan *)public)->taken;
}

static void close_scan(struct scan *public)
{
	text_fini(&((struct summary_scan *)public)->extents);
	free(public);
}

struct scan *summary_scan_open(const struct summary *summary)
{
	struct summary_scan *scan = NEW(struct summary_scan);
	*scan = (struct summary_scan){
		.public = { .next = next, .cell = cell, .row_id = row_id, .close = close_scan },
		.summary = summary,
	};
	return &scan->public;
}
