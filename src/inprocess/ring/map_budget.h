/*
 * The mapping budget: how much of our memory may be mapped into a program without harming it.
 *
 * Every mapping counts towards the program's RLIMIT_AS. If the program calls mlockall(), every
 * mapping also counts towards RLIMIT_MEMLOCK, and gets real memory behind all of it. So we take at
 * most a quarter of the first limit, and half of what the program leaves of the second: that is the
 * hard budget. Under a low RLIMIT_AS, a smaller soft budget applies to mappings that can shrink.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

static inline size_t limit_of(int resource)
{
	struct rlimit limit;
	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/**
 * Work the budget out from the limits and what is loaded. Call it again after loading a library.
 */
void map_budget_update(void);

/**
 * Whether a limit is so low that every mapping should be as small as can be. RLIMIT_MEMLOCK counts
 * only after map_budget_update().
 */
bool address_space_is_tight(void);

/* The rest is safe in signal handlers. */

/** The most that the next mapping may take, which leaves room for others after it. */
size_t map_budget_left(void);

/** The same from the hard budget, for a mapping that cannot be made smaller. */
size_t map_budget_hard_left(void);

/** Whether the program is linked to mlockall(). */
bool program_may_lock_memory(void);

/** Map part of a file for sharing, and count it. NULL if that fails. */
void *budgeted_map(int fd, off_t offset, size_t size);

/** Map a file again from where `mapping` begins, with no descriptor. NULL if that fails. */
void *budgeted_map_again(void *mapping, size_t size);

void budgeted_unmap(void *mapping, size_t size);
