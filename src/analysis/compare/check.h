/*
 * Decides whether runs keep to a limit, for `check`. The outcome is a pass or a failure only when
 * noise and gaps in the traces leave no doubt. Otherwise it is unknown, with the reason.
 */
#pragma once

#include "analysis/compare/limit.h"
#include "analysis/compare/measured_run.h"

/** From the best to the worst. */
enum outcome {
	OUTCOME_PASS,
	OUTCOME_UNKNOWN,
	OUTCOME_FAIL,
};

struct finding {
	const struct limit *limit;
	enum outcome outcome;
	const char *reason; /* why it is unknown */

	bool has_figures;
	double base; /* if the limit is relative */
	/* The measured figure, and the most that the limit allows. */
	double new, most;
	double low, high; /* what `new` could be but for noise; may be infinite */
};

/** `metric_index` is where the runs have the limit's metric. An absolute limit takes only names
 * from `base`. */
struct finding check_limit(struct arena *arena, const struct limit *limit, size_t metric_index,
			   const run_vector *base, const run_vector *new);
