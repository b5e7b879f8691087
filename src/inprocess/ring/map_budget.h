/*
 * How much shared memory may be mapped into a program without harming it. Every mapping counts
 * towards RLIMIT_AS. If the program calls mlockall(), it also counts towards RLIMIT_MEMLOCK, and
 * gets memory behind all of it.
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

/** Look at the limits and at what is loaded. For the start, and after each load of a library. */
void map_budget_update(void);

/** Whether RLIMIT_AS is so low that every mapping should be as small as can be. */
bool address_space_is_tight(void);

/* The rest is safe in signal handlers. */

/** The most that the next mapping may take, which leaves room for others after it. */
size_t map_budget_left(void);

/** Likewise, for a mapping that cannot be made smaller. It is more under a low RLIMIT_AS. */
size_t map_budget_hard_left(void);

/** Whether the program is linked to mlockall(). */
bool program_may_lock_memory(void);

/** Map part of a file for sharing, and count it. NULL if that fails. */
void *budgeted_map(int fd, off_t offset, size_t size);

/** Map a file again from where `mapping` begins, with no descriptor. NULL if that fails. */
void *budgeted_map_again(void *mapping, size_t size);

void budgeted_unmap(void *mapping, size_t size);
