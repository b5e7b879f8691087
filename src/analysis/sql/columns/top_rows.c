/* A key is turned into a "score": an integer that is higher for a row that comes earlier. */
#include "analysis/sql/columns/top_rows.h"

#include "analysis/sql/columns/block_workers.h"
#include "analysis/sql/sort_keys.h"

#include <math.h>

/* Scores are gathered until there are twice too many, and then the worse half is dropped. */
struct best_scores {
	VECTOR(int64_t) all;
	int64_t bar; /* enough rows are known to reach it */
} __attribute__((aligned(64)));

struct top_search {
	const struct source *source;
	const struct top_request *request;
	struct best_scores best[MAX_WORKERS];
};

static int compare_scores(const void *left, const void *right)
{
	return DESCENDING(*(const int64_t *)left, *(const int64_t *)right);
}

static void drop_worst(struct best_scores *best, size_t count)
{
	if (best->all.count < count)
		return;
	vector_sort(&best->all, compare_scores);
	best->all.count = count;
	best->bar = best->all.items[count - 1];
}

/* Nulls that come first can be in any block where the column can be null at all. */
static bool may_raise_bar(void *context, unsigned worker, const struct index_entry *entry)
{
	const struct top_search *search = context;
	const struct top_request *request = search->request;
	struct zone zone;
	return !source_bounds(search->source, request->key, entry, &zone) ||
	       (request->has_nulls_first &&
		source_may_be_null(search->source, request->key, entry)) ||
	       (request->is_descending ? zone.most : ~zone.least) > search->best[worker].bar;
}

static bool gather_scores(void *context, unsigned worker, struct block_reader *reader)
{
	struct top_search *search = context;
	const struct top_request *request = search->request;
	struct best_scores *best = &search->best[worker];
	const struct values *keys = block_reader_compute(reader, request->key, 0);
	int64_t flip = request->is_descending ? 0 : -1;
	int64_t null_score = request->has_nulls_first ? INT64_MAX : INT64_MIN;
	bool is_real = request->key->type == CELL_REAL;
	for (size_t i = 0, count = reader->count; i < count; i++) {
		size_t at = request->is_descending ? count - 1 - i : i;
		int64_t key = is_real ? (int64_t)(key_of_real(keys->reals[at]) ^ SIGN_BIT)
				      : keys->integers[at];
		int64_t score = value_is_null(keys, at) ? null_score : key ^ flip;
		if (likely(score <= best->bar))
			continue;
		vector_push(&best->all, score);
		if (best->all.count == 2 * request->count)
			drop_worst(best, request->count);
	}
	return true;
}

static const struct formula *reaches_bar(struct arena *arena, const struct top_request *request,
					 int64_t bar)
{
	const struct formula *key = request->key;
	int64_t last = request->is_descending ? bar : ~bar;
	if (key->type == CELL_INTEGER)
		return FORMULA(arena, FORMULA_IN_RANGE, CELL_INTEGER, { key },
			       .range = { request->is_descending ? last : INT64_MIN,
					  request->is_descending ? INT64_MAX : last });
	// The bar is that of a null, and so no real, if enough nulls come first.
	const struct formula *limit =
		FORMULA(arena, FORMULA_CONSTANT, CELL_REAL,
			.constant = { CELL_REAL, .real = real_of_key((uint64_t)last ^ SIGN_BIT) });
	if (bar == INT64_MAX)
		return FORMULA(arena, FORMULA_IS_NULL, CELL_INTEGER, { key });
	const struct formula *is_worse = FORMULA(
		arena, FORMULA_LESS, CELL_INTEGER,
		{ request->is_descending ? key : limit, request->is_descending ? limit : key });
	return FORMULA(arena, FORMULA_IN_RANGE, CELL_INTEGER, { is_worse }, .range = { 0, 0 });
}

struct error *top_rows_narrow(const struct source *source, const struct top_request *request,
			      struct arena *arena, formula_vector *conditions)
{
	struct top_search search = { .source = source, .request = request };
	for (size_t i = 0; i < MAX_WORKERS; i++)
		search.best[i].bar = INT64_MIN;
	// Times and counters rise through a table, so the greatest are found soonest from its end.
	const struct block_job job = { .source = source,
				       .conditions = conditions,
				       .workers = block_workers_for(source),
				       .goes_backwards = request->is_descending,
				       .wants = may_raise_bar,
				       .visit = gather_scores,
				       .context = &search };
	bool is_whole;
	struct error *err = block_job_run(&job, &is_whole);
	struct best_scores all = { .bar = INT64_MIN };
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		vector_append(&all.all, search.best[i].all.items, search.best[i].all.count);
		vector_fini(&search.best[i].all);
	}
	drop_worst(&all, request->count);
	vector_fini(&all.all);
	if (err || !is_whole || all.bar == INT64_MIN)
		return err;
	const struct formula *condition = reaches_bar(arena, request, all.bar);
	if (request->has_nulls_first)
		condition = FORMULA(arena, FORMULA_OR, CELL_INTEGER,
				    { condition, FORMULA(arena, FORMULA_IS_NULL, CELL_INTEGER,
							 { request->key }) });
	// It goes first, since it keeps so few.
	vector_push(conditions, conditions->count ? conditions->items[0] : condition);
	conditions->items[0] = condition;
	return NULL;
}
