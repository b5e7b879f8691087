/*
 * Finds the thread that a sleep was waiting for. The scheduler's own record is not enough: it names
 * whichever thread was running when the wake-up happened, even if an interrupt did the waking.
 */
#pragma once

#include "analysis/why/fact_index.h"

/** The thread whose system call ended a sleep, or 0 if none did. */
uint32_t find_waker(const struct fact_index *index, const struct fact *sleep);

/**
 * Set `other` in each sleep of the index to the thread that it was waiting for, or 0. That is
 * usually its waker. But a wait that timed out and was retried was waiting for whoever ended the
 * last retry.
 */
void find_awaited_threads(struct fact_index *index);

/* These are false if the call is NULL. */
bool is_call_like(const struct fact *call, const char *pattern);
bool is_futex(const struct fact *call);
bool is_call_on_file(const struct fact *call);
