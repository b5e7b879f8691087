/* Which thread has a span when, by the events that carry its id. */
#pragma once

#include "analysis/why/wakers.h"

struct segment {
	uint32_t thread;
	int64_t begin_ns, end_ns;
};

typedef VECTOR(struct segment) segment_vector;

/** In order, and at least one. Between two the span is queued for the later. */
void find_segments(const struct fact_index *index, segment_vector *segments);
