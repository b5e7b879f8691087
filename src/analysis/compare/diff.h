/*
 * A diff compares each row of one metric between two sets of runs, the base and the new, and says
 * which changes are larger than the noise.
 */
#pragma once

#include "analysis/compare/measured_run.h"

enum change {
	CHANGE_NONE, /* within the noise */
	CHANGE_ROSE,
	CHANGE_FELL,
	CHANGE_UNKNOWN, /* too few values to tell the noise */
	CHANGE_ADDED,	/* a typical value that only one side has */
	CHANGE_REMOVED,
	CHANGE_NOT_RECORDED, /* one side did not record it, and its figure is NAN */
};

struct diff_row {
	const char *name;
	double base, new;
	double noise; /* what `new - base` had to exceed, in its direction; may be infinite */
	enum change change;
	bool needs_runs; /* it is unknown because a few long events make up the time */
};

/** Whether one side's figure is over twice the other's. */
bool diff_row_is_manyfold(const struct diff_row *row);

/** It must not outlive its runs. */
struct diff {
	const struct metric *metric;
	struct diff_row whole;	      /* if the metric adds up */
	VECTOR(struct diff_row) rows; /* the largest rise first */
	size_t unnamed_rows;	      /* see struct measurement */
};

/** The runs must have measured only this metric. Fails if one of them has no figures. */
struct error *diff_init(struct diff *diff, const struct metric *metric, const run_vector *base,
			const run_vector *new);
void diff_fini(struct diff *diff);

/** What the runs could not see, apart from their traces' own warnings. They own the texts. */
void diff_list_notes(const struct diff *diff, const run_vector *base, const run_vector *new,
		     note_vector *notes);
