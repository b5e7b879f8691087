/* The SQL functions for times: the traces' bounds, and conversion to and from text. */
#include "analysis/sql/functions.h"
#include "print/time_text.h"
#include "trace/time_range.h"

struct error *trace_bounds_find(struct trace_bounds *bounds)
{
	if (bounds->is_found)
		return NULL;
	bounds->has_times = trace_set_times(bounds->traces, &bounds->begin_ns, &bounds->end_ns);
	bounds->is_found = true;
	return NULL;
}

static void give_bound(sqlite3_context *context, bool is_end)
{
	struct trace_bounds *bounds = sqlite3_user_data(context);
	if (!function_fails(context, trace_bounds_find(bounds)) && bounds->has_times)
		sqlite3_result_int64(context, is_end ? bounds->end_ns : bounds->begin_ns);
}

static void trace_start(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count, (void)arguments;
	give_bound(context, false);
}

static void trace_end(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count, (void)arguments;
	give_bound(context, true);
}

static void time_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
		return;
	char text[96];
	struct time_writer writer = { .style.date = true };
	char *end = put_time(text, &writer, sqlite3_value_int64(arguments[0]), 0);
	sqlite3_result_text(context, text, (int)(end - text), SQLITE_TRANSIENT);
}

static void time_ns(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	struct trace_bounds *bounds = sqlite3_user_data(context);
	const char *text = (const char *)sqlite3_value_text(arguments[0]);
	struct time_point point;
	if (!text || function_fails(context, time_point_parse(text, &point)) ||
	    (point.needs_date && function_fails(context, trace_bounds_find(bounds))))
		return;
	sqlite3_result_int64(context, time_point_resolve(&point, bounds->begin_ns, false));
}

void time_functions_register(sqlite3 *db, struct trace_bounds *bounds)
{
	sqlite3_create_function(db, "trace_start", 0, PURE_FUNCTION, bounds, trace_start, NULL,
				NULL);
	sqlite3_create_function(db, "trace_end", 0, PURE_FUNCTION, bounds, trace_end, NULL, NULL);
	sqlite3_create_function(db, "time_text", 1, PURE_FUNCTION, bounds, time_text, NULL, NULL);
	sqlite3_create_function(db, "time_ns", 1, PURE_FUNCTION, bounds, time_ns, NULL, NULL);
}
