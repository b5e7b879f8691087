/*
 * The buckets of quantize() and lquantize(). Both BPF and the reader sort values into them, so they
 * share this code.
 */
#pragma once

#include <stdint.h>

/* quantize() has one bucket for 0, and one for each power of two on either side. */
#define ZERO_BUCKET 63

/* With a step, it is that of lquantize(), whose first and last buckets are open. */
struct scale {
	int64_t base, step;
	uint32_t bucket_count;
};

static inline uint32_t scale_bucket_of(const struct scale *scale, int64_t value)
{
	if (scale->step) {
		uint64_t level = ((uint64_t)value - scale->base) / (uint64_t)scale->step;
		uint32_t last = scale->bucket_count - 1;
		return value < scale->base ? 0 : level < last ? level + 1 : last;
	}
	// Without branches, each of which would double the verifier's work.
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	magnitude -= magnitude >> 63;
	for (int shift = 1; shift < 64; shift *= 2)
		magnitude |= magnitude >> shift;
	uint32_t bits = __builtin_popcountll(magnitude);
	return value < 0 ? ZERO_BUCKET - bits : ZERO_BUCKET + bits;
}

/** The least value that goes into a bucket; for a negative one of quantize(), the greatest. */
static inline int64_t scale_bucket_value(const struct scale *scale, uint32_t bucket)
{
	if (scale->step)
		return scale->base + ((int64_t)bucket - 1) * scale->step;
	if (bucket == ZERO_BUCKET)
		return 0;
	return bucket > ZERO_BUCKET ? 1LL << (bucket - ZERO_BUCKET - 1)
				    : -(1LL << (ZERO_BUCKET - 1 - bucket));
}
