/*
 * A span such as a request can be handed from thread to thread. A segment is a time for which one
 * thread had it. The segments are inferred from the events that carry the span's id.
 */
#pragma once

#include "analysis/why/wakers.h"

struct segment {
	uint32_t thread;
	int64_t begin_ns, end_ns;
};

typedef VECTOR(struct segment) segment_vector;

/** Find the segments, at least one, in order. Between two, the span is queued for the later. */
void find_segments(const struct fact_index *index, segment_vector *segments);
