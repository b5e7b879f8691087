/* Which thread a sleep was waiting for. */
#pragma once

#include "analysis/why/fact_index.h"

/** The thread whose system call ended a sleep, or 0: an interrupt wakes from any thread. */
uint32_t find_waker(const struct fact_index *index, const struct fact *sleep);

/**
 * Set `other` in each sleep of the scene to the thread that it was waiting for, or 0. That is its
 * waker, but a wait that timed out and was made again was for whoever ended the last of them.
 */
void find_awaited_threads(struct fact_index *index);

/* The call may be NULL. */
bool is_call_like(const struct fact_index *index, const struct fact *call, const char *pattern);
bool is_futex(const struct fact_index *index, const struct fact *call);
bool is_call_on_file(const struct fact_index *index, const struct fact *call);
