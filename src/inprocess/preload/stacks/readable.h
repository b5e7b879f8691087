/*
 * Tells which memory can be read without a fault, so that unwinding a damaged stack cannot crash
 * the program. Once a thread's own stack is known, that takes no system call.
 */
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

/** Call this on the main thread, before there are others. */
void readable_init(void);

/** The main thread's stack, as far as it may grow. Only the part in use is sure to be mapped. */
extern struct extent main_stack;

/** Asks the kernel, by a call that the tracer needs of a sandbox anyway. */
bool page_is_readable(uintptr_t address);

/** The whole pages that are readable from the calling thread's stack pointer on: at least one. */
struct extent readable_above(uintptr_t sp);
