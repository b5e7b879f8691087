#include "base/distribution.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

static unsigned octave_of(uint64_t value)
{
	return 63 - __builtin_clzll(value | 1);
}

static size_t bucket_of(uint64_t value)
{
	unsigned shift = octave_of(value | 1 << DISTRIBUTION_STEP_BITS) - DISTRIBUTION_STEP_BITS;
	return ((size_t)shift << DISTRIBUTION_STEP_BITS) + (value >> shift);
}

static uint64_t middle_of(size_t bucket)
{
	unsigned shift = MAX(bucket >> DISTRIBUTION_STEP_BITS, 1) - 1;
	return ((bucket - ((size_t)shift << DISTRIBUTION_STEP_BITS)) << shift) +
	       ((uint64_t)1 << shift >> 1);
}

void distribution_fini(struct distribution *distribution)
{
	vector_fini(&distribution->values);
	free(distribution->buckets);
}

static COLD void move_to_buckets(struct distribution *distribution)
{
	distribution->buckets = xcalloc(DISTRIBUTION_BUCKETS, sizeof(uint64_t));
	vector_foreach(value, &distribution->values)
		distribution->buckets[bucket_of(*value)]++;
	vector_fini(&distribution->values);
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
	if (unlikely(distribution->count == DISTRIBUTION_EXACT_COUNT))
		move_to_buckets(distribution);
	if (distribution->buckets)
		distribution->buckets[bucket_of(value)]++;
	else
		vector_push(&distribution->values, value);
	distribution->min = distribution->count++ ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	if (__builtin_add_overflow(distribution->total, value, &distribution->total))
		distribution->total = UINT64_MAX;
}

void distribution_add_many(struct distribution *distribution, uint64_t value, uint64_t count)
{
	while (count) {
		distribution_add(distribution, value);
		count--;
		if (distribution->buckets)
			break;
	}
	if (!count)
		return;
	uint64_t sum;
	distribution->buckets[bucket_of(value)] += count;
	distribution->count += count;
	if (__builtin_mul_overflow(value, count, &sum) ||
	    __builtin_add_overflow(distribution->total, sum, &distribution->total))
		distribution->total = UINT64_MAX;
}

/* A radix selection, a byte at a time from the top, which is much faster than sorting. */
static uint64_t select_rank(const struct distribution *distribution, uint64_t rank)
{
	uint64_t found = 0;
	for (int shift = (int)octave_of(distribution->max) & ~7; shift >= 0; shift -= 8) {
		uint32_t counts[256] = { 0 };
		vector_foreach(value, &distribution->values)
			counts[*value >> shift & 255] += (*value ^ found) >> shift >> 8 == 0;
		uint64_t byte = 0;
		for (; counts[byte] < rank; byte++)
			rank -= counts[byte];
		found |= byte << shift;
	}
	return found;
}

uint64_t percentile_rank(uint64_t count, double percent)
{
	// In whole numbers, since 99.9% of 1000 must not round up to 1000.
	const uint64_t whole = 100000000;
	unsigned __int128 millionths = llround(percent * 1e6);
	return MAX((uint64_t)((millionths * count + whole - 1) / whole), 1);
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	return distribution_at_rank(distribution, percentile_rank(distribution->count, percent));
}

uint64_t distribution_bucket(const struct distribution *distribution, uint64_t value,
			     uint64_t *least, uint64_t *most)
{
	*least = *most = value;
	if (!distribution->buckets || value == distribution->min || value == distribution->max)
		return 1;
	unsigned shift = octave_of(value | 1 << DISTRIBUTION_STEP_BITS) - DISTRIBUTION_STEP_BITS;
	*least = value >> shift << shift;
	*most = *least + ((1ULL << shift) - 1);
	return distribution->buckets[bucket_of(value)];
}

uint64_t distribution_count_below(const struct distribution *distribution, uint64_t value)
{
	uint64_t count = 0;
	vector_foreach(each, &distribution->values)
		count += *each < value;
	for (size_t i = 0; distribution->buckets && i < bucket_of(value); i++)
		count += distribution->buckets[i];
	return count;
}

uint64_t distribution_at_rank(const struct distribution *distribution, uint64_t rank)
{
	if (rank >= distribution->count)
		return distribution->max;
	if (!distribution->buckets)
		return select_rank(distribution, rank);
	size_t bucket = 0;
	for (uint64_t seen = distribution->buckets[0]; seen < rank;)
		seen += distribution->buckets[++bucket];
	return MAX(distribution->min, MIN(middle_of(bucket), distribution->max));
}

void distribution_octaves(const struct distribution *distribution,
			  uint64_t counts[DISTRIBUTION_OCTAVES])
{
	memset(counts, 0, DISTRIBUTION_OCTAVES * sizeof(*counts));
	vector_foreach(value, &distribution->values)
		counts[octave_of(*value)]++;
	for (size_t i = 0; distribution->buckets && i < DISTRIBUTION_BUCKETS; i++)
		counts[octave_of(middle_of(i))] += distribution->buckets[i];
}
