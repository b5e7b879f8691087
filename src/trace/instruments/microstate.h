/* A microstate is what a thread is doing, such as running or waiting for a lock. The sampler of
 * /proc and the model both classify a blocked thread here, so that they agree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum microstate {
	MICROSTATE_USER,
	MICROSTATE_SYSTEM,
	MICROSTATE_CPU_WAIT,
	MICROSTATE_PAGE_FAULT,
	MICROSTATE_IO,
	MICROSTATE_LOCK,
	MICROSTATE_SLEEP,
	MICROSTATE_COUNT,
};

/** What a blocked thread is waiting in. */
struct blocking_call {
	const char *call;	/* NULL if it is in no system call */
	uint64_t second, third; /* of the call's arguments */
	bool is_uninterruptible;
};

enum microstate microstate_while_blocked(const struct blocking_call *blocking_call);
