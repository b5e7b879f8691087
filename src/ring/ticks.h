/* The two clocks that writers stamp records with. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>
#include <time.h>

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/* The fence makes the reading later than every load before it, so a cause precedes its effect. */
static ALWAYS_INLINE uint64_t tsc_read(void)
{
#ifdef __x86_64__
	uint64_t ticks;
	__asm__ volatile("lfence; rdtsc; shlq $32, %%rdx; orq %%rax, %%rdx"
			 : "=d"(ticks)
			 :
			 : "rax", "cc", "memory");
	return ticks;
#else
	return monotonic_ns(); // no recorder asks for it here
#endif
}
