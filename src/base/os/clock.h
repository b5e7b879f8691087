/* The kernel's clocks, in nanoseconds. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>
#include <time.h>

extern int64_t time_namespace_offset_ns __attribute__((visibility("hidden")));

/** Set the offset, and keep it right across forks. A constructor, which earlier code may call. */
void time_namespace_follow(void);

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * (int64_t)NS_PER_SEC + now.tv_nsec;
}

/** CLOCK_MONOTONIC as BPF and perf read it, which is outside any time namespace. */
static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - time_namespace_offset_ns;
}
