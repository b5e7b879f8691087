/*
 * A trend measures how steadily a quantity rises, which is how the heap report finds growth. It
 * samples the quantity at 16 to 32 evenly spaced moments. The spacing doubles as time goes on, so
 * the length of the whole need not be known in advance.
 */
#pragma once

#include <stdint.h>

enum {
	TREND_SAMPLES = 32
};

/** A zeroed one has been 0 since time 0. Times must not go back. */
struct trend {
	uint8_t step_shift; /* samples are 2^this ns apart */
	uint8_t count;
	uint64_t samples[TREND_SAMPLES];
};

struct trend_fit {
	/* Kendall's tau: of all pairs of moments, the share with a rise less that with a fall. */
	double steadiness;
	double rise_per_s; /* the median over those pairs (Theil and Sen) */
};

/** Record that the quantity was `value` from the last call's time until `time_ns`. */
void trend_hold(struct trend *trend, uint64_t value, uint64_t time_ns);

struct trend_fit trend_fit(const struct trend *trend);
