#include "analysis/compare/diff.h"

#include "base/format/units.h"

#include <math.h>
#include <string.h>

/* The chance that noise alone shows as a change in any row. The rows share it (Bonferroni). */
#define RISK 0.01

#define NEEDS_RUNS \
	"warning: some times changed more than twofold, but come from too few events to tell that from noise; compare three or more runs of each build"

/* The calls that were left out may be just those that a figure of I/O counts. */
static bool lacks_calls(const struct metric *metric, const run_vector *runs, double value)
{
	vector_foreach(run, runs)
		if (metric->subject->topic == TOPIC_IO && value <= 0 &&
		    run_find_gaps(run, metric->subject, NULL, COVERAGE_SOME_NAMES, NULL))
			return true;
	return false;
}

/* Whether a run has no such row only because its events were off. */
static bool lacks_row(const struct metric *metric, const run_vector *runs, const char *name,
		      bool is_record)
{
	if (!name ||
	    (metric->subject->topic != TOPIC_SYSCALLS && metric->subject->topic != TOPIC_SPANS))
		return false;
	vector_foreach(run, runs)
		if (!run_row(run, 0, name) &&
		    ((is_record && !coverage_span_instrument(run->coverage, name)) ||
		     run_find_gaps(run, metric->subject, name, COVERAGE_ABSENT, NULL)))
			return true;
	return false;
}

bool diff_row_is_manyfold(const struct diff_row *row)
{
	return exceeds(fmax(row->base, row->new), 2 * fmin(row->base, row->new));
}

static struct diff_row compare_row(const struct metric *metric, const run_vector *base_runs,
				   const run_vector *new_runs, const char *name, double risk)
{
	struct estimate base = runs_estimate(base_runs, 0, metric, name);
	struct estimate new = runs_estimate(new_runs, 0, metric, name);
	struct diff_row row = { name, base.value, new.value, INFINITY, .change = CHANGE_UNKNOWN };
	bool is_record =
		name && metric->subject->topic == TOPIC_SPANS &&
		(runs_have_record_span(base_runs, name) || runs_have_record_span(new_runs, name));
	if (lacks_row(metric, base_runs, name, is_record) ||
	    lacks_calls(metric, base_runs, base.value))
		row.base = NAN;
	if (lacks_row(metric, new_runs, name, is_record) ||
	    lacks_calls(metric, new_runs, new.value))
		row.new = NAN;
	if (isnan(row.base) || isnan(row.new)) {
		row.change = CHANGE_NOT_RECORDED;
		return row;
	}
	if (!base.runs || !new.runs) {
		row.change = base.runs ? CHANGE_REMOVED : CHANGE_ADDED;
		return row;
	}
	bool rises = new.value > base.value;
	row.noise = metric_margin(metric, &base, &new, rises ? DOWN : UP, risk / 2) +
		    metric_allowance(metric, &base, &new);
	if (exceeds(fmax(base.value, new.value), fmin(base.value, new.value) + row.noise))
		row.change = rises ? CHANGE_ROSE : CHANGE_FELL;
	else if (isfinite(row.noise))
		row.change = CHANGE_NONE;
	// Noise that hides such a change comes from a few long events, too few to estimate it from.
	row.needs_runs = row.change == CHANGE_NONE && diff_row_is_manyfold(&row) &&
			 metric_unit(metric) == UNIT_NS && !metric_is(metric, FIGURE_ESTIMATED) &&
			 !has_enough_runs(&base, &new);
	if (row.needs_runs) {
		row.change = CHANGE_UNKNOWN;
		row.noise = INFINITY;
	}
	return row;
}

static double rise_of(const struct diff_row *row)
{
	return row->change == CHANGE_NOT_RECORDED ? -INFINITY : row->new - row->base;
}

static int compare_rises(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	return DESCENDING(rise_of(a), rise_of(b)) ?: DESCENDING(fmax(a->new, 0), fmax(b->new, 0)) ?: strcmp(a->name, b->name);
}

static struct error *admit_runs(struct diff *diff, const run_vector *runs)
{
	vector_foreach(run, runs) {
		const struct measurement *measurement = run->measurements.items;
		if (measurement->gap)
			return error_new(ERROR_FAILED, "%s: %s", run->path, measurement->gap);
		diff->unnamed_rows = MAX(diff->unnamed_rows, measurement->unnamed_rows);
	}
	return NULL;
}

/*
 * Drop the rows that are zero on both sides, such as callers with no self time. They would only
 * take a share of the risk, and make changes in the other rows harder to see.
 */
static void drop_zeros(const struct metric *metric, const run_vector *base, const run_vector *new,
		       string_vector *names)
{
	size_t kept = 0;
	vector_foreach(name, names)
		if (runs_estimate(base, 0, metric, *name).value > 0 ||
		    runs_estimate(new, 0, metric, *name).value > 0)
			names->items[kept++] = *name;
	names->count = kept;
}

struct error *diff_init(struct diff *diff, const struct metric *metric, const run_vector *base,
			const run_vector *new)
{
	*diff = (struct diff){ .metric = metric };
	TRY(admit_runs(diff, base));
	TRY(admit_runs(diff, new));
	AUTO_FINI(map) seen = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	runs_list_names(base, 0, &seen, &names);
	runs_list_names(new, 0, &seen, &names);
	drop_zeros(metric, base, new, &names);
	vector_foreach(name, &names)
		vector_push(&diff->rows,
			    compare_row(metric, base, new, *name, RISK / (double)names.count));
	vector_sort(&diff->rows, compare_rises);
	diff->whole = compare_row(metric, base, new, NULL, RISK);
	vector_foreach(row, &diff->rows) {
		if (row->change != CHANGE_NOT_RECORDED)
			continue;
		diff->whole.change = CHANGE_NOT_RECORDED;
		diff->whole.noise = INFINITY;
		diff->whole.base = isnan(row->base) ? NAN : diff->whole.base;
		diff->whole.new = isnan(row->new) ? NAN : diff->whole.new;
	}
	return NULL;
}

static void list_gaps(const struct metric *metric, const run_vector *runs, note_vector *notes)
{
	vector_foreach(run, runs) {
		AUTO_VECTOR string_vector gaps = { 0 };
		run_find_gaps(run, metric->subject, NULL, COVERAGE_QUALIFIES, &gaps);
		if (metric->per)
			run_find_gaps(run, &spans_kind, NULL, COVERAGE_QUALIFIES, &gaps);
		if (run->measurements.items->warning)
			vector_push(&gaps, run->measurements.items->warning);
		notes_add_gaps(notes, run->arena, run->path, &gaps);
	}
}

void diff_list_notes(const struct diff *diff, const run_vector *base, const run_vector *new,
		     note_vector *notes)
{
	runs_list_losses(base, notes);
	runs_list_losses(new, notes);
	if (diff->unnamed_rows)
		vector_push(
			notes,
			(struct note){
				.message = arena_printf(
					new->items->arena,
					"warning: functions with no symbol cannot be matched, and are left out (%s)",
					format_count(diff->unnamed_rows).text) });
	bool needs_runs = false;
	vector_foreach(row, &diff->rows)
		needs_runs |= row->needs_runs;
	if (needs_runs)
		vector_push(notes, (struct note){ .message = NEEDS_RUNS });
	list_gaps(diff->metric, base, notes);
	list_gaps(diff->metric, new, notes);
}

void diff_fini(struct diff *diff)
{
	vector_fini(&diff->rows);
}
