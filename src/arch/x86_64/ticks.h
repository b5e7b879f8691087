/* The time stamp counter (TSC). See arch/ticks.h. */
#pragma once

#include <cpuid.h>

#define ARCH_TICKS_CLOCKSOURCE "tsc"

static ALWAYS_INLINE uint64_t ticks_read(void)
{
	uint64_t ticks;
	__asm__ volatile("lfence; rdtsc; shlq $32, %%rdx; orq %%rax, %%rdx"
			 : "=d"(ticks)
			 :
			 : "rax", "cc", "memory");
	return ticks;
}

/* This is the bit that the manuals call "invariant TSC". */
static inline bool ticks_are_steady(void)
{
	unsigned eax, ebx, ecx, edx;
	return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && edx & 1 << 8;
}
