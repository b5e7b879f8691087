#include "analysis/fleet/reports.h"

#include "analysis/fleet/schema.h"

#include <inttypes.h>

static void add_ids(struct text *sql, const char *column, const id_vector *ids)
{
	vector_foreach(id, ids)
		text_printf(sql, " OR ifNull(%s, -1) = %d", column, *id);
}

char *scope_condition(const struct report_scope *scope)
{
	struct text sql = { 0 };
	text_printf(&sql, "ts >= %" PRId64 " AND ts <= %" PRId64, MAX(scope->begin_ns, -INT64_MAX),
		    scope->end_ns);
	// As in report_scope_has_thread(), a thread is wanted if either list has it.
	text_printf(&sql, " AND (%d", !scope->pids.count && !scope->tids.count);
	add_ids(&sql, "pid", &scope->pids);
	add_ids(&sql, "tid", &scope->tids);
	text_printf(&sql, ")");
	return sql.bytes;
}

static void take_gaps(void *context, const struct cell *row)
{
	*(struct fleet_gaps *)context =
		(struct fleet_gaps){ { cell_integer(row[0]), cell_integer(row[1]),
				       cell_integer(row[2]), cell_integer(row[3]) },
				     cell_integer(row[4]),
				     cell_integer(row[5]) };
}

struct error *fleet_find_gaps(struct clickhouse *server, int64_t begin_ns, int64_t end_ns,
			      struct fleet_gaps *gaps)
{
	TRY(fleet_check_tables(server));
	AUTO_FREE char *sql =
		xasprintf("SELECT sum(discarded), sum(discarded_packets), sum(uncounted_losses),"
			  " sum(damaged_places), countIf(is_whole = 0), countIf(warnings != '')"
			  " FROM " FLEET_DATABASE ".loads FINAL"
			  " WHERE end_ts >= %" PRId64 " AND begin_ts <= %" PRId64,
			  MAX(begin_ns, -INT64_MAX), end_ns);
	*gaps = (struct fleet_gaps){ 0 };
	return clickhouse_select(server, sql, NULL, 6, take_gaps, gaps);
}

struct cpu_query {
	struct arena *arena;
	struct cpu_report *report;
	struct id_map stacks;
	const struct stack *cut_root;
};

/* Callers come first. Of two rows for one stack the later knows more, as its trace defined it. */
static void take_stack(void *context, const struct cell *row)
{
	struct cpu_query *all = context;
	const struct stack *caller = id_map_get(&all->stacks, cell_integer(row[1]));
	if (row[1].type && (!caller || caller->depth == STACK_FRAME_LIMIT))
		caller = all->cut_root;
	const struct frame frame = { .function = arena_strdup(all->arena, cell_string(row[3])),
				     .file = arena_strdup(all->arena, cell_string(row[4])),
				     .line = cell_integer(row[5]),
				     .binary = arena_strdup(all->arena, cell_string(row[6])),
				     .is_inlined = cell_integer(row[7]) };
	uint64_t id = cell_integer(row[0]);
	id_map_put(&all->stacks, id, stack_new(all->arena, id, caller, frame));
}

static void take_samples(void *context, const struct cell *row)
{
	struct cpu_query *all = context;
	uint64_t id = cell_integer(row[0]);
	const struct stack *stack =
		id_map_get(&all->stacks, id)
			?: stack_new(all->arena, id, NULL, NAMED_FRAME(FRAME_UNKNOWN));
	cpu_report_add(all->report, stack,
		       (struct cpu_share){ cell_integer(row[1]), cell_integer(row[2]) },
		       cell_integer(row[3]));
}

static struct error *sum_samples(struct clickhouse *server, struct arena *arena,
				 struct cpu_report *report)
{
	struct cpu_query all = { arena, report,
				 .cut_root =
					 stack_new(arena, 0, NULL, NAMED_FRAME(FRAME_TRUNCATED)) };
	AUTO_FREE char *scope = scope_condition(report->scope);
	AUTO_FREE char *stacks = xasprintf(
		"SELECT DISTINCT stack, caller, depth, `function`, `file`, line, `binary`, is_inlined"
		" FROM " FLEET_DATABASE ".stacks WHERE trace_id GLOBAL IN"
		" (SELECT DISTINCT trace_id FROM " FLEET_DATABASE ".samples WHERE %s)"
		" ORDER BY depth, `function` != '" FRAME_UNKNOWN "'",
		scope);
	AUTO_FREE char *samples = xasprintf(
		"SELECT stack, count(), sum(period_ns), min(period_ns) FROM " FLEET_DATABASE
		".samples WHERE %s GROUP BY stack",
		scope);
	struct error *err =
		clickhouse_select(server, stacks, NULL, 8, take_stack, &all)
			?: clickhouse_select(server, samples, NULL, 4, take_samples, &all);
	id_map_fini(&all.stacks);
	return err;
}

struct error *fleet_report(struct clickhouse *server, struct arena *arena, struct report *report)
{
	return report->kind == &cpu_kind ? sum_samples(server, arena, report->sums)
					 : fleet_report_calls(server, arena, report->sums);
}
