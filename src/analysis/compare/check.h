/* Whether runs keep to a limit. It passes or fails only when the noise leaves no doubt. */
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
	double new, most;
	double low, high; /* what `new` could be but for noise; may be infinite */
};

/** `metric_index` is that of the limit's in the runs. Only a relative limit looks at `base`. */
struct finding check_limit(struct arena *arena, const struct limit *limit, size_t metric_index,
			   const run_vector *base, const run_vector *new);
