/* The SQL functions percentile() and median(), for rows that SQLite gives one at a time. */
#include "analysis/sql/functions.h"
#include "analysis/sql/ranking.h"
#include "analysis/sql/sort_keys.h"
#include "analysis/sql/sqlite_cells.h"

struct gathered {
	struct spill keys;
	struct key_extent all;
	/* How many values came before the first real. From there on, all are kept as reals. */
	uint64_t integer_count;
	double percent;
};

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static struct error *take_percent(struct gathered *values, sqlite3_value *argument)
{
	double percent = argument ? sqlite3_value_double(argument) : 50;
	if (values->all.count)
		return percent == values->percent
			       ? NULL
			       : error_new(ERROR_FAILED,
					   "percentile() needs the same percent for every row");
	values->percent = percent;
	if ((argument && !is_number(sqlite3_value_numeric_type(argument))) || percent < 0 ||
	    percent > 100)
		return error_new(ERROR_FAILED, "percentile() takes a percent from 0 to 100");
	return NULL;
}

static struct error *take_value(struct gathered *values, sqlite3_value *value)
{
	int type = sqlite3_value_numeric_type(value);
	if (!is_number(type))
		return error_new(ERROR_FAILED, "a percentile is of numbers, not of '%.40s'",
				 sqlite3_value_text(value));
	struct key_extent *all = &values->all;
	uint64_t key;
	if (type == SQLITE_INTEGER && values->integer_count == all->count) {
		key = (uint64_t)sqlite3_value_int64(value) ^ SIGN_BIT;
		all->least = values->integer_count++ ? MIN(all->least, key) : key;
		all->most = MAX(all->most, key);
	} else {
		key = key_of_real(sqlite3_value_double(value));
		all->least = 0;
		all->most = UINT64_MAX;
	}
	all->count++;
	return spill_append(&values->keys, &key, sizeof(key));
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct gathered *values = sqlite3_aggregate_context(context, sizeof(*values));
	if (!values)
		sqlite3_result_error_nomem(context);
	else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL)
		function_fails(context, take_percent(values, count > 1 ? arguments[1] : NULL)
						?: take_value(values, arguments[0]));
}

static void finish(sqlite3_context *context)
{
	struct gathered *values = sqlite3_aggregate_context(context, 0);
	if (!values || !values->all.count)
		return;
	const struct ranking ranking = { .spill = &values->keys,
					 .extents = &values->all,
					 .extent_count = 1,
					 .is_of_reals = values->integer_count < values->all.count,
					 .integer_count = values->integer_count,
					 .set = sqlite3_user_data(context) };
	struct cell found;
	if (!function_fails(context, ranking_find(&ranking, values->percent, &found)))
		cell_give(context, found);
	spill_fini(&values->keys);
}

void percentile_register(sqlite3 *db, struct trace_set *set)
{
	sqlite3_create_function(db, "percentile", 2, PURE_FUNCTION, set, NULL, step, finish);
	sqlite3_create_function(db, "median", 1, PURE_FUNCTION, set, NULL, step, finish);
}
