/* Which thread has a span when, by the events that carry its id. */
#pragma once

#include "model/why/scene.h"

struct stint {
	uint32_t thread;
	int64_t begin_ns, end_ns;
};

typedef VECTOR(struct stint) stint_vector;

/** In order, and at least one. Between two the span is queued for the later. */
void find_stints(const struct scene *scene, stint_vector *stints);

/** The thread whose system call ended a sleep, or 0: an interrupt wakes from any thread. */
uint32_t find_waker(const struct scene *scene, const struct fact *sleep);

/* The call may be NULL. */
bool is_futex(const struct scene *scene, const struct fact *call);
bool is_call_on_file(const struct scene *scene, const struct fact *call);
