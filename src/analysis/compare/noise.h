/*
 * Estimates the noise of a figure from a single run. Values that are close in time tend to be
 * alike, so none of these methods assumes that they are independent.
 */
#pragma once

#include "analysis/compare/estimate.h"
#include "analysis/reports/batches.h"
#include "base/distribution.h"

/** `batches` comes from batch_sums_merge(), or is NULL. The spread is at least `least`. */
struct estimate estimate_sum(double sum, const struct batcher *batcher,
			     const struct batch_sums *batches, struct spread least);

/* For these two, the distribution must not be empty. */
struct estimate estimate_mean(const struct distribution *all, const struct subsample *subsample);
struct estimate estimate_percentile(const struct distribution *all,
				    const struct subsample *subsample, double percent);
