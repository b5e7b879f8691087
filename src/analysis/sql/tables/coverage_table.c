/* The table `coverage`: a row for each name that was on, and for each process that was missed. */
#include "analysis/sql/tables/fact_rows.h"

const struct column coverage_columns[] = {
	{ "ts", CELL_INTEGER, false },	{ "duration_ns", CELL_INTEGER, false },
	{ "state", CELL_TEXT, false },	{ "source", CELL_TEXT, false },
	{ "name", CELL_TEXT, false },	{ "filter", CELL_TEXT, false },
	{ "pid", CELL_INTEGER, false }, { "program", CELL_TEXT, false },
	{ "reason", CELL_TEXT, false }, { "trace", CELL_TEXT, false },
};

enum {
	TS,
	DURATION,
	STATE,
	SOURCE,
	NAME,
	FILTER,
	PID,
	PROGRAM,
	REASON,
	TRACE,
	COLUMN_COUNT,
};

struct coverage_writer {
	void (*put)(void *context, uint64_t number, const struct cell *row);
	void *context;
	uint64_t count;
};

static void put(struct coverage_writer *writer, const struct cell *row)
{
	writer->put(writer->context, writer->count++, row);
}

static void put_period(struct coverage_writer *writer, const struct recording_coverage *recording,
		       const struct coverage_period *period)
{
	int64_t end_ns = coverage_period_end_ns(&recording->coverage, period);
	struct cell row[COLUMN_COUNT] = {
		[TS] = integer_cell(period->begin_ns), [TRACE] = string_cell(recording->path)
	};
	if (end_ns != INT64_MAX)
		row[DURATION] = integer_cell((int64_t)elapsed_ns(period->begin_ns, end_ns));
	vector_foreach(rule, &period->rules) {
		row[SOURCE] = string_cell(rule->source);
		row[FILTER] = string_cell(rule->filter);
		row[REASON] =
			string_cell(rule->is_tracked ? "in tracked processes only" : rule->bias);
		row[STATE] = string_cell("on");
		vector_foreach(name, &rule->names) {
			row[NAME] = string_cell(*name);
			put(writer, row);
		}
		row[STATE] = string_cell("excluded");
		vector_foreach(name, &rule->exclusions) {
			row[NAME] = string_cell(*name);
			put(writer, row);
		}
	}
}

void coverage_put_rows(const struct trace_coverage *coverage,
		       void (*put_row)(void *context, uint64_t number, const struct cell *row),
		       void *context)
{
	struct coverage_writer *writer = &(struct coverage_writer){ put_row, context, 0 };
	vector_foreach(recording, &coverage->recordings) {
		struct cell path = string_cell(recording->path);
		if (!recording->is_stated || recording->damage)
			put(writer,
			    (struct cell[COLUMN_COUNT]){ [STATE] = string_cell("unknown"),
							 [REASON] = string_cell(recording->damage),
							 [TRACE] = path });
		vector_foreach(period, &recording->coverage.periods)
			put_period(writer, recording, period);
		vector_foreach(miss, &recording->coverage.misses)
			put(writer, (struct cell[COLUMN_COUNT]){
					    [STATE] = string_cell(miss->is_left_out ? "left out"
										    : "missed"),
					    [SOURCE] = string_cell(miss->source),
					    [PID] = miss->pid ? integer_cell(miss->pid) : NULL_CELL,
					    [PROGRAM] = string_cell(miss->program),
					    [REASON] = string_cell(miss->reason),
					    [TRACE] = path });
	}
}
