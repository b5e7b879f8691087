/*
 * Aligning a host's trace with our clock. A sample is the offset between the two clocks, measured
 * by a round trip. The alignment is a line in pieces, with a knot where each begins. A live trace
 * may already have been shown, so a new knot never moves earlier times: it only changes the slope
 * from there on.
 */
#pragma once

#include "record/remote/link.h"
#include "trace/clock_file.h"

/** The best of a few round trips. */
struct error *clock_sample_take(struct link *link, struct clock_sample *sample);

/** How long to wait for the next sample: briefly at first, while the drift is not known. */
uint64_t clock_interval_ns(const knot_vector *knots);

/**
 * The knot to add for a sample that is later than all before it. Times up to `shown_cycles` stay as
 * they are.
 */
struct knot clock_steer(const knot_vector *knots, struct clock_sample sample,
			uint64_t shown_cycles);
