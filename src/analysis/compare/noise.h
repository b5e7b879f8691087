/*
 * The noise of a figure, as far as one run shows it. Neighbouring values are alike, so none of
 * these takes them to be independent.
 */
#pragma once

#include "analysis/compare/estimate.h"
#include "analysis/reports/batches.h"
#include "analysis/reports/distribution.h"

/** `slices` is from batch_sums_merge(), or NULL. The spread is at least `least`. */
struct estimate estimate_sum(double sum, const struct batcher *batcher,
			     const struct batch_sums *batches, struct spread least);

/* Of a distribution that is not empty. */
struct estimate estimate_mean(const struct distribution *all, const struct subsample *subsample);
struct estimate estimate_percentile(const struct distribution *all,
				    const struct subsample *subsample, double percent);
