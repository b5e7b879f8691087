/*
 * What a comparison needs, beside a report's totals, to tell a change from noise: how a sum was
 * spread over the run, and some of a series of values in their order. Both have a fixed size.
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
 * Cuts a run into at most BATCH_COUNT equal slices, which double as it goes on. They are equal in
 * time, or in steps that the owner counts. Set the first two members and zero the rest.
 */
struct batcher {
	bool is_stepped;  /* the owner advances `position` */
	bool sums_events; /* each amount counts as 1 */
	bool has_origin;
	int64_t origin_ns;
	uint64_t position;
};

struct batch_sums {
	unsigned shift; /* each is 2^this wide */
	double squares; /* the sum of those of the single amounts */
	uint64_t sums[BATCH_COUNT];
};

/** *slices begins as NULL, and is to be freed. An amount that is late goes in the latest slice. */
void batch_sums_add(struct batch_sums **batches, struct batcher *batcher, int64_t time_ns,
		    uint64_t amount);

/** Add another sum of the same slicer, which may be NULL. */
void batch_sums_merge(struct batch_sums **batches, const struct batcher *batcher,
		      const struct batch_sums *other);

/** How many slices are whole. Those of batch_sums_merge() are as wide as this takes them to be. */
unsigned batcher_whole_batches(const struct batcher *batcher);

/** Every 2^nth value, for the least n that fits. A zeroed one is empty. */
struct subsample {
	uint64_t seen, skip_mask;
	VECTOR(float) values;
};

void subsample_add(struct subsample *subsample, uint64_t value);
