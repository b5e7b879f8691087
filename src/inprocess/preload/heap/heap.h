/*
 * The heap helper records each allocation and release (heap.c), the total in use (heap_usage.c),
 * and the children that are killed with memory in use (heap_children.c). This is what they share.
 */
#pragma once

#include "inprocess/preload/helper.h"

/* Set inside our wrappers: what the allocator or this helper does there is not the program's. */
extern PER_THREAD bool heap_is_busy;
extern bool heap_is_started;

/** Start the helper. False while it is too early to record. */
COLD bool heap_start(void);

/** Whether a function is in the library whose malloc we wrap. */
bool is_of_allocator(void *function);

/** Whether to record this call. If so, the caller ends with heap_leave(). */
static ALWAYS_INLINE bool heap_enter(void)
{
	if (unlikely(heap_is_busy))
		return false;
	heap_is_busy = true;
	if (likely(heap_is_started) || heap_start())
		return true;
	return heap_is_busy = false;
}

static ALWAYS_INLINE void heap_leave(void)
{
	heap_is_busy = false;
}

/* heap_usage.c: the curve of memory in use */
void usage_start(void);

/** What a block counts for, which is what the allocator has set aside. It may be NULL. */
int64_t usage_of(void *block);
void usage_add(int64_t bytes);
void usage_publish(void);
