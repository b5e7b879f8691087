/* What a thread can be doing. The sampler of /proc and the model divide time by the same rules. */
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
struct blockage {
	const char *call;	/* NULL if it is in no system call */
	uint64_t second, third; /* of the call's arguments */
	bool is_uninterruptible;
};

enum microstate microstate_while_blocked(const struct blockage *blockage);
