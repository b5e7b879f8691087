/* A trace's clock, and the arithmetic that turns its cycles into the times babeltrace2 shows. */
#pragma once

#include "ctf/metadata/alignment.h"

#include <stdbool.h>
#include <stdint.h>

struct ctf_clock {
	const char *name;
	const char *uid;    /* NULL if it has none */
	uint64_t frequency; /* Hz, never 0 */
	int64_t offset_s;
	uint64_t offset_cycles;	      /* under one second */
	int64_t offset_ns;	      /* the two above, together */
	bool is_absolute;	      /* it counts from the Unix epoch */
	const knot_vector *alignment; /* if set, a further offset, which changes with the time */
};

/** Add to the clock's offset. False, and no change, if the sum does not fit 64 bits of ns. */
bool ctf_clock_shift(struct ctf_clock *clock, int64_t seconds, uint64_t cycles);
bool ctf_clock_shift_ns(struct ctf_clock *clock, int64_t ns);

static inline uint64_t ctf_cycles_to_ns(uint64_t frequency, uint64_t cycles)
{
	if (likely(frequency == NS_PER_SEC))
		return cycles;
	// Other readers use a double here, and exact arithmetic would differ in the last digits.
	double ns = 1e9 * (double)cycles / (double)frequency;
	return ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX;
}

/** Nanoseconds from the clock's origin. */
static inline int64_t ctf_clock_time_ns(const struct ctf_clock *clock, uint64_t cycles)
{
	uint64_t ns = ctf_cycles_to_ns(clock->frequency, cycles);
	if (unlikely(clock->alignment))
		ns += alignment_offset_ns(clock->alignment, ns);
	return (int64_t)((uint64_t)clock->offset_ns + ns);
}

/** A timestamp gives the bits of the clock under `mask`; if they went down, they wrapped once. */
static inline uint64_t ctf_cycles_advance(uint64_t cycles, uint64_t timestamp, uint64_t mask)
{
	return cycles + ((timestamp - cycles) & mask);
}
