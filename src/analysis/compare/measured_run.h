/*
 * A run is one trace of the program that is being compared, and each side of a comparison has one
 * or more. A measured run is what is kept after the trace is read: an estimate for each row of each
 * metric, and enough about the trace's gaps to say when those cannot be trusted.
 */
#pragma once

#include "analysis/compare/estimate.h"
#include "analysis/compare/metric.h"
#include "analysis/reports/summary.h"
#include "base/map.h"

struct measured_row {
	const char *name;
	struct estimate estimate;
	double unfinished_share; /* the share of its spans or calls that have no end */
	double unfinished_rise;	 /* what the figure would gain, had those ended with the trace */
};

/** One metric in one run. */
struct measurement {
	const char *gap;	/* why there are no figures; NULL if there are */
	const char *warning;	/* why they are too low, or NULL */
	struct estimate whole;	/* if the metric adds up */
	struct map rows;	/* by name */
	double unfinished_rise; /* of the whole */
	size_t unnamed_rows;	/* rows left out because only an address names them */
};

struct measured_run {
	const char *path;
	struct loss_totals loss;
	const char *gap_warning;      /* the trace's warning of missing events, or NULL */
	const char *sampling_warning; /* its warning of CPU time with no samples, or NULL */
	VECTOR(struct measurement) measurements; /* one for each metric */
	string_vector rule_names;		 /* of the spans that --span makes */
	struct trace_coverage *coverage;	 /* may be NULL */
	int64_t begin_ns, end_ns;		 /* of the part that was measured */
	struct arena *arena;
};

typedef VECTOR(struct measured_run) run_vector;

void runs_fini(run_vector *runs);

/** Keep a trace's warning if it tells of a gap that the counts of loss do not include. */
void run_take_warning(struct measured_run *run, const char *warning);

/** Add a note for each run that lost events. The runs own the texts. */
void runs_list_losses(const run_vector *runs, note_vector *notes);

/** coverage_find_gaps(), for the measured part. `name` is a system call's or a span's, or NULL. */
unsigned run_find_gaps(const struct measured_run *run, const struct report_kind *subject,
		       const char *name, unsigned kinds, string_vector *texts);

/** Whether an instrument of one of the runs makes the spans of this name. */
bool runs_have_record_span(const run_vector *runs, const char *name);

/** NULL if the run has no such row. */
const struct measured_row *run_row(const struct measured_run *run, size_t metric_index,
				   const char *name);

/** Add to `names`, and to `seen`, the name of each row that is not in `seen` yet. */
void runs_list_names(const run_vector *runs, size_t metric_index, struct map *seen,
		     string_vector *names);

/**
 * The mean over the runs of one row, or of the whole if `name` is NULL. A run that lacks the row
 * counts as 0 for a sum, and is left out for a typical value, so the result can be of no runs.
 */
struct estimate runs_estimate(const run_vector *runs, size_t metric_index,
			      const struct metric *metric, const char *name);

/** Whether each side has enough runs for their spread to show the noise. `base` may be NULL. */
bool has_enough_runs(const struct estimate *base, const struct estimate *new);

/** Like estimate_margin(), but without the kinds of noise that this metric does not have. */
double metric_margin(const struct metric *metric, const struct estimate *base,
		     const struct estimate *new, enum direction direction, double risk);

/** An extra margin for when each side has one run, so that nothing shows how runs differ. */
double metric_allowance(const struct metric *metric, const struct estimate *base,
			const struct estimate *new);
