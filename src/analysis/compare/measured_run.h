/* What is kept of a trace for a comparison, and the runs of one side taken together. */
#pragma once

#include "analysis/compare/estimate.h"
#include "analysis/compare/metric.h"
#include "analysis/reports/summary.h"
#include "base/map.h"

struct measured_row {
	const char *name;
	struct estimate estimate;
	double unfinished_share; /* of a span's or call's beginnings, those with no end */
	double unfinished_rise;	 /* what the figure would gain, had those ended with the trace */
};

/** One metric in one run. */
struct measurement {
	const char *gap;	/* why there are no figures; NULL if there are */
	struct estimate whole;	/* if the metric adds up */
	struct map rows;	/* by name */
	double unfinished_rise; /* of the whole */
	size_t unnamed_rows;	/* rows that only an address names, and that cannot be added up */
};

struct measured_run {
	const char *path;
	struct loss_totals loss;
	const char *gap_warning;      /* a warning of the trace that events are missing; or NULL */
	const char *sampling_warning; /* one that much of the CPU time has no samples; or NULL */
	VECTOR(struct measurement) measurements; /* one for each metric */
	string_vector rule_names;		 /* of the spans that --span makes */
	struct trace_coverage *coverage;	 /* may be NULL */
	int64_t begin_ns, end_ns;		 /* of the part that was measured */
	struct arena *arena;
};

typedef VECTOR(struct measured_run) run_vector;

void runs_fini(run_vector *runs);

/** Sets `doubt` or `unsampled` if the warning tells of a gap that no count of loss includes. */
void run_take_warning(struct measured_run *run, const char *warning);

/** coverage_find_gaps(), for the measured part. `name` is a system call's or a span's, or NULL. */
unsigned run_find_gaps(const struct measured_run *run, enum subject_id subject, const char *name,
		       unsigned kinds, string_vector *texts);

/** NULL if the run has no such row. */
const struct measured_row *run_row(const struct measured_run *run, size_t metric_index,
				   const char *name);

/** Add the names of all rows that `seen` does not have yet, to both. */
void runs_list_names(const run_vector *runs, size_t metric_index, struct map *seen,
		     string_vector *names);

/**
 * The mean over the runs, of a row or, with no name, of the whole. Where a row is missing its sum
 * is 0, and its typical value is left out: the result can then be of 0 runs.
 */
struct estimate runs_estimate(const run_vector *runs, size_t metric_index,
			      const struct metric *metric, const char *name);

/** estimate_margin(), less the noise that the metric does not have. */
double metric_margin(const struct metric *metric, const struct estimate *base,
		     const struct estimate *new, enum direction direction, double risk);

/** What a change must exceed, beyond its margin, where no side shows how runs differ. */
double metric_allowance(const struct metric *metric, const struct estimate *base,
			const struct estimate *new);
