/* `report syscalls` from queries for the totals, the spread of durations, and the slowest. */
#include "analysis/fleet/reports.h"

#include <inttypes.h>
#include <json.h>

/* The calls that have a duration, in a scope, and that duration. */
#define TIMED_CALLS " FROM " FLEET_DATABASE ".syscalls WHERE %s AND outcome = 'complete'"
#define DURATION "toUInt64(ifNull(duration_ns, 0))"
#define END "(ts + ifNull(duration_ns, 0))"

struct call_sums {
	struct span_row *row;
	uint64_t total, min, max;
	uint64_t slow_from; /* the slowest are at least this */
};

struct call_query {
	struct clickhouse *server;
	struct arena *arena;
	struct span_report *report;
	const char *scope;
	struct map by_name;
};

static struct call_sums *sums_of(struct call_query *all, const char *name)
{
	struct call_sums *sums = map_get(&all->by_name, name, strlen(name));
	if (sums)
		return sums;
	sums = ARENA_NEW(all->arena, struct call_sums);
	sums->row = NEW(struct span_row);
	sums->row->name = arena_strdup(all->arena, name);
	vector_push(&all->report->rows, sums->row);
	map_put(&all->by_name, name, strlen(name), sums);
	return sums;
}

static void take_totals(void *context, const struct cell *cells)
{
	struct call_sums *sums = sums_of(context, cell_string(cells[0]));
	enum span_outcome outcome = SPAN_COMPLETE;
	while (outcome < SPAN_NO_BEGIN &&
	       strcmp(span_outcome_names[outcome], cell_string(cells[1])) != 0)
		outcome++;
	sums->row->outcomes[outcome] += cell_integer(cells[2]);
	sums->row->count += outcome == SPAN_NO_BEGIN ? 0 : cell_integer(cells[2]);
	sums->row->errors += cell_integer(cells[3]);
	if (outcome != SPAN_COMPLETE)
		return;
	sums->total = cell_integer(cells[4]);
	sums->min = cell_integer(cells[5]);
	sums->max = cell_integer(cells[6]);
}

static struct error *find_totals(struct call_query *all, const char *table)
{
	AUTO_FREE char *sql =
		xasprintf("SELECT name, outcome, count(), countIf(error != ''), sum(" DURATION
			  "), min(" DURATION "), max(" DURATION ") FROM " FLEET_DATABASE
			  ".%s WHERE %s GROUP BY name, outcome",
			  table, all->scope);
	return clickhouse_select(all->server, sql, NULL, 7, take_totals, all);
}

static void take_under_way(void *context, const struct cell *cells)
{
	struct span_row *row = sums_of(context, cell_string(cells[0]))->row;
	row->under_way = cell_integer(cells[1]);
	row->under_way_ns = cell_integer(cells[2]);
}

/* The tables do not say how long a call with no end lasted, so only complete ones are found. */
static struct error *find_under_way(struct call_query *all)
{
	const struct report_scope *scope = all->report->scope;
	if (scope->begin_ns == INT64_MIN)
		return NULL;
	const struct report_scope before = { INT64_MIN, scope->begin_ns - 1, scope->pids,
					     scope->tids };
	AUTO_FREE char *condition = scope_condition(&before);
	AUTO_FREE char *sql = xasprintf("SELECT name, count(), sum(least(" END ", toInt64(%" PRId64
					")) - %" PRId64 ")" TIMED_CALLS " AND " END " > %" PRId64
					" GROUP BY name",
					scope->end_ns, scope->begin_ns, condition, scope->begin_ns);
	return clickhouse_select(all->server, sql, NULL, 3, take_under_way, all);
}

/* The longest come first. */
static void take_durations(void *context, const struct cell *cells)
{
	struct call_sums *sums = sums_of(context, cell_string(cells[0]));
	if (sums->row->durations.count < SLOWEST_KEPT)
		sums->slow_from = cell_integer(cells[1]);
	distribution_add_many(&sums->row->durations, cell_integer(cells[1]),
			      cell_integer(cells[2]));
}

/* Where a local report has too many to keep, they are rounded down to its buckets here too. */
static struct error *find_durations(struct call_query *all)
{
	AUTO_TEXT struct text sql = { 0 };
	text_printf(&sql, "SELECT name, " DURATION " - " DURATION " %% if(name IN (''");
	vector_foreach(row, &all->report->rows)
		if ((*row)->outcomes[SPAN_COMPLETE] > DISTRIBUTION_EXACT_COUNT) {
			text_printf(&sql, ",");
			clickhouse_quote(&sql, (*row)->name);
		}
	text_printf(&sql,
		    "), greatest(intDiv(roundToExp2(" DURATION
		    "), %d), 1), 1) AS rounded, count()" TIMED_CALLS
		    " GROUP BY name, rounded ORDER BY rounded DESC",
		    1 << DISTRIBUTION_STEP_BITS, all->scope);
	return clickhouse_select(all->server, sql.bytes, NULL, 3, take_durations, all);
}

static void set_fields(struct slow_span *slow, struct arena *arena, const char *json)
{
	struct json_object *fields = json_tokener_parse(json);
	AUTO_TEXT struct text text = { 0 };
	bool is_object = json_object_is_type(fields, json_type_object);
	if (is_object) {
		json_object_object_foreach(fields, name, value)
			text_printf(&text, "%s%s = %s", text.length ? ", " : "", name,
				    json_object_to_json_string_ext(value,
								   JSON_C_TO_STRING_NOSLASHESCAPE));
	}
	json_object_put(fields);
	slow->fields_json = is_object ? arena_strdup(arena, json) : "{}";
	slow->fields_text = arena_strdup(arena, text.bytes ?: "");
}

static struct task_id id_in(struct cell cell)
{
	int32_t id = cell.type ? (int32_t)cell_integer(cell) : NO_ID;
	return (struct task_id){ id, id };
}

static void take_slow(void *context, const struct cell *cells)
{
	struct call_query *all = context;
	struct span_row *row = sums_of(all, cell_string(cells[0]))->row;
	if (row->slowest_count == SLOWEST_KEPT)
		return;
	struct slow_span *slow = &row->slowest[row->slowest_count++];
	const char *file = cell_string(cells[8]);
	*slow = (struct slow_span){ .begin_ns = cell_integer(cells[1]),
				    .duration_ns = cell_integer(cells[2]),
				    .host = arena_strdup(all->arena, cell_string(cells[3])),
				    .thread = { .pid = id_in(cells[4]), .tid = id_in(cells[5]) },
				    .has_result = cells[7].type,
				    .result = cell_integer(cells[7]),
				    .file = *file ? xstrdup(file) : NULL };
	snprintf(slow->thread.name, sizeof(slow->thread.name), "%s", cell_string(cells[6]));
	set_fields(slow, all->arena, cell_string(cells[9]));
}

/* With a floor for each name, the cluster sorts a few rows and not all. */
static struct error *find_slowest(struct call_query *all)
{
	AUTO_TEXT struct text names = { 0 }, floors = { 0 };
	map_foreach(entry, &all->by_name) {
		const struct call_sums *sums = entry->value;
		text_printf(&names, "%s", names.length ? "," : "");
		clickhouse_quote(&names, sums->row->name);
		text_printf(&floors, "%stoUInt64(%" PRIu64 ")", floors.length ? "," : "",
			    sums->slow_from);
	}
	AUTO_FREE char *sql = xasprintf(
		"SELECT name, ts, duration_ns, host, pid, tid, thread, ret, `file`, fields" TIMED_CALLS
		" AND " DURATION " >= transform(name, [%s], [%s], toUInt64(0))"
		" ORDER BY duration_ns DESC, ts LIMIT %d BY name",
		all->scope, names.bytes, floors.bytes, SLOWEST_KEPT);
	return clickhouse_select(all->server, sql, NULL, 10, take_slow, all);
}

static struct error *gather(struct call_query *all)
{
	TRY(find_totals(all, "syscalls"));
	TRY(find_totals(all, "unmatched_exits"));
	TRY(find_under_way(all));
	if (!all->by_name.count)
		return NULL;
	TRY(find_durations(all));
	map_foreach(entry, &all->by_name) {
		const struct call_sums *sums = entry->value;
		sums->row->durations.total = sums->total;
		sums->row->durations.min = sums->min;
		sums->row->durations.max = sums->max;
	}
	return find_slowest(all);
}

struct error *fleet_report_calls(struct clickhouse *server, struct arena *arena,
				 struct span_report *report)
{
	AUTO_FREE char *scope = scope_condition(report->scope);
	struct call_query all = { server, arena, report, .scope = scope };
	struct error *err = gather(&all);
	map_fini(&all.by_name);
	return err;
}
