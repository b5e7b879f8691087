/* The SQL functions that we add to SQLite's own. */
#pragma once

#include "analysis/facts/pass.h"

#include <sqlite3.h>

/** When the traces begin and end, found when first asked for. Set `traces` and zero the rest. */
struct trace_bounds {
	struct trace_set *traces;
	bool is_found, has_times;
	int64_t begin_ns, end_ns;
};

struct error *trace_bounds_find(struct trace_bounds *bounds);

/** trace_start(), trace_end(), time_text(ts) and time_ns(text). The bounds must outlive `db`. */
void time_functions_register(sqlite3 *db, struct trace_bounds *bounds);

/** percentile(x, percent) and median(x). */
void percentile_register(sqlite3 *db, struct trace_set *set);

/** If there is an error, make it the function's result and free it. */
static inline bool function_fails(sqlite3_context *context, struct error *err)
{
	if (!err)
		return false;
	sqlite3_result_error(context, err->message, -1);
	error_free(err);
	return true;
}

#define PURE_FUNCTION (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)
