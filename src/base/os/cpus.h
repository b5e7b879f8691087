/* How many threads can run at once. */
#pragma once

#include <sched.h>

/** The CPUs that this thread may run on. */
static inline unsigned usable_cpu_count(void)
{
	// The call fails only if the machine has more CPUs than the set can hold.
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
								    : CPU_SETSIZE;
}
