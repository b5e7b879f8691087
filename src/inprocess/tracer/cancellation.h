/* A tracepoint is no cancellation point, but its rare paths open and read files, which are. */
#pragma once

#include <pthread.h>

static inline int cancellation_hold(void)
{
	int state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void cancellation_restore(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/** Until the end of the block. It must come before any descriptor that is closed there. */
#define HOLD_CANCELLATION                                                                \
	__attribute__((cleanup(cancellation_restore), unused)) const int cancel_state_ = \
		cancellation_hold()
