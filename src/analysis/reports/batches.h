/*
 * What a comparison needs, beside a report's totals, to tell a change from noise: how a sum was
 * spread over the run, and some of a series of values in their order. Both have a fixed size.
 */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	SLICE_COUNT = 64,
	EXCERPT_LIMIT = 4096,
};

/**
 * Cuts a run into at most SLICE_COUNT equal slices, which double as it goes on. They are equal in
 * time, or in steps that the owner counts. Set the first two members and zero the rest.
 */
struct slicer {
	bool is_stepped;  /* the owner advances `position` */
	bool sums_events; /* each amount counts as 1 */
	bool has_origin;
	int64_t origin_ns;
	uint64_t position;
};

struct slices {
	unsigned shift; /* each is 2^this wide */
	double squares; /* the sum of those of the single amounts */
	uint64_t sums[SLICE_COUNT];
};

/** *slices begins as NULL, and is to be freed. An amount that is late goes in the latest slice. */
void slices_add(struct slices **slices, struct slicer *slicer, int64_t time_ns, uint64_t amount);

/** Add another sum of the same slicer, which may be NULL. */
void slices_merge(struct slices **slices, const struct slicer *slicer, const struct slices *other);

/** How many slices are whole. Those of slices_merge() are as wide as this takes them to be. */
unsigned slicer_whole_slices(const struct slicer *slicer);

/** Every 2^nth value, for the least n that fits. A zeroed one is empty. */
struct excerpt {
	uint64_t seen, skip_mask;
	VECTOR(float) values;
};

void excerpt_add(struct excerpt *excerpt, uint64_t value);
