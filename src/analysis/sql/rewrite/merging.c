#include "analysis/sql/rewrite/merging.h"

#include "analysis/sql/ranking.h"
#include "analysis/sql/sqlite_cells.h"

struct merged {
	uint64_t count;
	double sum;
	VECTOR(struct key_extent) extents;
	double percent;
	bool is_of_reals;
};

static struct merged *merged_of(sqlite3_context *context)
{
	struct merged *merged = sqlite3_aggregate_context(context, sizeof(*merged));
	if (!merged)
		sqlite3_result_error_nomem(context);
	return merged;
}

/* A summary has made sure that these sums are exact. The count is the last argument. */
static void add_counts(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct merged *merged = merged_of(context);
	if (!merged)
		return;
	merged->sum += sqlite3_value_double(arguments[0]);
	merged->count += sqlite3_value_int64(arguments[count - 1]);
}

static void give_count(sqlite3_context *context)
{
	const struct merged *merged = merged_of(context);
	if (merged)
		sqlite3_result_int64(context, (int64_t)merged->count);
}

static void give_average(sqlite3_context *context)
{
	const struct merged *merged = merged_of(context);
	if (merged && merged->count)
		sqlite3_result_double(context, merged->sum / (double)merged->count);
}

/* A query can call this with any blob, so each extent is checked. */
static void add_extents(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	const struct virtual_tables *tables = sqlite3_user_data(context);
	uint64_t size = spill_size(&tables->summed_values);
	struct merged *merged = merged_of(context);
	struct cell blob = cell_of_value(arguments[0]);
	struct key_extent extent;
	for (size_t at = 0; merged && at + sizeof(extent) <= blob.length; at += sizeof(extent)) {
		memcpy(&extent, blob.text + at, sizeof(extent));
		if (!extent.count || extent.offset > size ||
		    extent.count > (size - extent.offset) / sizeof(uint64_t))
			return sqlite3_result_error(context, "these are no values of a summary",
						    -1);
		vector_push(&merged->extents, extent);
		merged->percent = MAX(MIN(sqlite3_value_double(arguments[1]), 100), 0);
		merged->is_of_reals = sqlite3_value_int(arguments[2]);
	}
}

static void give_percentile(sqlite3_context *context)
{
	struct virtual_tables *tables = sqlite3_user_data(context);
	struct merged *merged = merged_of(context);
	if (!merged || !merged->extents.count)
		return;
	const struct ranking ranking = { .spill = &tables->summed_values,
					 .extents = merged->extents.items,
					 .extent_count = merged->extents.count,
					 .is_of_reals = merged->is_of_reals,
					 .set = &tables->traces };
	struct cell found;
	if (!function_fails(context, ranking_find(&ranking, merged->percent, &found)))
		cell_give(context, found);
	vector_fini(&merged->extents);
}

void merging_register(sqlite3 *db, struct virtual_tables *tables)
{
	sqlite3_create_function(db, MERGED_COUNT, 1, PURE_FUNCTION, NULL, NULL, add_counts,
				give_count);
	sqlite3_create_function(db, MERGED_AVERAGE, 2, PURE_FUNCTION, NULL, NULL, add_counts,
				give_average);
	sqlite3_create_function(db, MERGED_PERCENTILE, 3, PURE_FUNCTION, tables, NULL, add_extents,
				give_percentile);
}
