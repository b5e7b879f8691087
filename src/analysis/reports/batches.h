/*
 * To tell a change from noise, `diff` and `check` need more than a report's totals: they need to
 * see how much a figure varies within one run. A report keeps that in two forms, each of a fixed
 * size. A sum is also kept for each "batch", an equal part of the run. A series of values is also
 * kept as a subsample, in its order.
 */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	BATCH_COUNT = 64,
	SUBSAMPLE_LIMIT = 4096,
};

/**
 * Divides a run into at most BATCH_COUNT equal batches, whose width doubles as the run goes on.
 * They are equal in time or, if `is_stepped`, in steps that the owner counts. Set `is_stepped`,
 * `sums_events` and `series`, and zero the rest.
 */
struct batcher {
	bool is_stepped;  /* the owner advances `position` */
	bool sums_events; /* each amount counts as 1 */
	unsigned series;  /* which amounts, where a report has several kinds */
	bool has_origin;
	int64_t origin_ns;
	uint64_t position;
};

struct batch_sums {
	unsigned shift; /* each batch is 2^shift wide */
	double squares; /* the sum of the squares of the single amounts */
	uint64_t sums[BATCH_COUNT];
};

/**
 * Add an amount to its batch, or to the latest batch if its time is past. *batches starts as NULL,
 * and the caller frees it.
 */
void batch_sums_add(struct batch_sums **batches, struct batcher *batcher, int64_t time_ns,
		    uint64_t amount);

/** Add other sums that were made with the same batcher. `other` may be NULL. */
void batch_sums_merge(struct batch_sums **batches, const struct batcher *batcher,
		      const struct batch_sums *other);

/** How many batches are complete. That holds for sums fresh from batch_sums_merge(). */
unsigned batcher_whole_batches(const struct batcher *batcher);

/** Every 2^nth value of a series, for the least n that fits. A zeroed one is empty. */
struct subsample {
	uint64_t seen, skip_mask;
	VECTOR(float) values;
};

void subsample_add(struct subsample *subsample, uint64_t value);
