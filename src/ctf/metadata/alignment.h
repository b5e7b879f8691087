/*
 * An alignment relates the clock of a trace that was streamed to the wall clock of the machine that
 * received it. The offset between the two drifts, so it is a broken line: each knot begins a
 * straight stretch that meets the one before.
 */
#pragma once

#include "base/vector.h"

#include <stdint.h>

/* 146 years, so that a sum of two such times fits. */
#define ALIGNMENT_LIMIT_NS (INT64_MAX / 2)

/* At `cycles` on the host, the receiver's clock was `offset_ns` ahead, give or take `error_ns`. */
struct clock_sample {
	int64_t cycles, offset_ns, error_ns;
};

struct knot {
	int64_t cycles, offset_ns;
	int64_t slope_ppb; /* of the offset from here on */
	int64_t drift_ppb; /* the best estimate of the long-term slope */
	int64_t error_ns;  /* the most that a time since the previous sample is off */
	struct clock_sample sample;
};

typedef VECTOR(struct knot) knot_vector;

/** What to add to the host's clock. There must be a knot. */
int64_t alignment_offset_ns(const knot_vector *knots, uint64_t cycles);

/** The largest error of any stretch. */
int64_t alignment_error_ns(const knot_vector *knots);
