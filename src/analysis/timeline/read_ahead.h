/*
 * A view or a flame graph reads thousands of small, scattered blocks of the store. If the kernel
 * has dropped those from its cache, waiting for each in turn takes five times as long as asking the
 * disk for all at once. But asking is wasted while they are cached. So this watches a request's
 * progress through its lanes, and asks for what the next ones need only once it has had to wait.
 */
#pragma once

#include "analysis/timeline/timeline.h"

#define UNMERGED (-1)

/** Set the members up to `shift`, which is UNMERGED for a walk, and zero the rest. */
struct read_ahead {
	const struct lane *const *lanes;
	size_t lane_count;
	int64_t from_ns, to_ns;
	int shift;

	size_t next, asked; /* the lane that is read next, and the first that was not asked for */
	long disk_reads;
};

/** Call it before reading each of the lanes, in one thread, with the timeline's lock held. */
void read_ahead_step(struct read_ahead *ahead, struct timeline *timeline);
