/* Which memory can be read with no fault. A thread's own stack is known with no system call. */
#pragma once

#include "inprocess/preload/next.h"

#include <stdbool.h>
#include <stdint.h>

struct extent {
	uintptr_t start, size;
};

static ALWAYS_INLINE bool extent_holds(struct extent extent, uintptr_t address)
{
	return address - extent.start < extent.size;
}

/** On the main thread, before there are others. */
void readable_init(void);

/** As far as it may grow. Only the part above the stack pointer is sure to be there. */
extern struct extent main_stack;

/** Asks the kernel, by a call that the tracer needs of a sandbox anyway. */
bool page_is_readable(uintptr_t address);

/** The whole pages that are readable from the calling thread's stack pointer on: at least one. */
struct extent readable_above(uintptr_t sp);
