/*
 * DIR/.tracelight/clock: how a streamed trace's clock relates to the wall clock of the machine that
 * received it. A u64 version is followed by knots, each the start of a straight stretch that meets
 * the one before. Knots are only added beyond what readers have been shown, so an event has the
 * same time live and afterwards. All is little-endian.
 */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define ALIGNMENT_FILE ".tracelight/clock"
#define ALIGNMENT_VERSION 1
#define SLOPE_LIMIT_PPB 1000000

/* A year of the longest intervals. */
#define KNOT_LIMIT (2U << 20)

/* At `cycles` on the host, the receiver's clock was `offset_ns` ahead, give or take `error_ns`. */
struct clock_sample {
	int64_t cycles, offset_ns, error_ns;
};

struct knot {
	int64_t cycles, offset_ns;
	int64_t slope_ppb; /* of the offset from here on */
	int64_t drift_ppb; /* the best estimate of its lasting part */
	int64_t error_ns;  /* the bound since the sample before */
	struct clock_sample sample;
};

typedef VECTOR(struct knot) knot_vector;

/** Add the knots that the file has gained. False at one that is damaged, or at another version. */
bool alignment_read(int fd, knot_vector *knots);

/** What to add to the host's clock. There must be a knot. */
int64_t alignment_offset_ns(const knot_vector *knots, uint64_t cycles);

int64_t alignment_error_ns(const knot_vector *knots);

/** Whether the figures are small enough to reckon with. */
bool sample_is_sound(const struct clock_sample *sample);
