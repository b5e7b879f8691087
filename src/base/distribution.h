/*
 * A distribution holds any number of durations in bounded memory. It keeps the values themselves up
 * to DISTRIBUTION_EXACT_COUNT, and then a histogram with logarithmic buckets. The count, total and
 * extremes are always exact. Percentiles from the histogram are within 0.4%.
 */
#pragma once

#include "base/vector.h"

#include <stdint.h>

enum {
	DISTRIBUTION_EXACT_COUNT = 8192,
	DISTRIBUTION_OCTAVES = 64,
	/* Each octave has 2^7 buckets, so a bucket's middle is within 2^-8 of all that it holds. */
	DISTRIBUTION_STEP_BITS = 7,
	DISTRIBUTION_BUCKETS = (64 - DISTRIBUTION_STEP_BITS + 1) << DISTRIBUTION_STEP_BITS,
};

/** A zeroed one is empty. */
struct distribution {
	uint64_t count, total, min, max;
	VECTOR(uint64_t) values; /* until there are too many */
	uint64_t *buckets;	 /* from then on */
};

void distribution_fini(struct distribution *distribution);
void distribution_add(struct distribution *distribution, uint64_t value);
void distribution_add_many(struct distribution *distribution, uint64_t value, uint64_t count);

/** By nearest rank: the least value that `percent` of all are at or below. 0 if there is none. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);

/** The value at a rank, where 1 is the least. */
uint64_t distribution_at_rank(const struct distribution *distribution, uint64_t rank);
uint64_t percentile_rank(uint64_t count, double percent);

/** The values that it cannot tell from one that it gave. Returns how many at least it has of them.
 */
uint64_t distribution_bucket(const struct distribution *distribution, uint64_t value,
			     uint64_t *least, uint64_t *most);

/** Count the values below this one. With a histogram, those in its own bucket are left out. */
uint64_t distribution_count_below(const struct distribution *distribution, uint64_t value);

/** counts[n] becomes the exact number of values from 2^n up to 2^(n+1); 0 goes with 1. */
void distribution_octaves(const struct distribution *distribution,
			  uint64_t counts[DISTRIBUTION_OCTAVES]);
