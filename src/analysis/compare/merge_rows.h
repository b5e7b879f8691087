/*
 * Turns a finished report into a measurement. Addresses differ between runs, so rows can only be
 * matched by name: the report's rows of one name are merged, and each gets an estimate of its
 * noise.
 */
#pragma once

#include "analysis/compare/measured_run.h"

/** `batcher` is the report's. Sums are divided by `divisor`. What `out` points to goes in the
 * arena. */
void merge_rows(const struct report *report, const struct batcher *batcher,
		const struct metric *metric, uint64_t divisor, struct arena *arena,
		struct measurement *out);
