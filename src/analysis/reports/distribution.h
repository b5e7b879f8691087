/*
 * Durations in bounded memory. Count, total and extremes are always exact, and so are percentiles
 * of up to DISTRIBUTION_EXACT_COUNT values; past that, percentiles are within 0.4%.
 */
#pragma once

#include "base/vector.h"

#include <stdint.h>

enum {
	DISTRIBUTION_EXACT_COUNT = 8192,
	DISTRIBUTION_OCTAVES = 64,
	/* Each octave has 2^7 buckets, so a bucket's middle is within 2^-8 of all that it holds. */
	DISTRIBUTION_STEP_BITS = 7,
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

/** Likewise, of the rank from 1. */
uint64_t distribution_at_rank(const struct distribution *distribution, uint64_t rank);
uint64_t percentile_rank(uint64_t count, double percent);

/** Past the exact count, those that share the value's bucket are left out. */
uint64_t distribution_count_below(const struct distribution *distribution, uint64_t value);

/** counts[n] becomes the exact number of values from 2^n up to 2^(n+1); 0 goes with 1. */
void distribution_octaves(const struct distribution *distribution,
			  uint64_t counts[DISTRIBUTION_OCTAVES]);
