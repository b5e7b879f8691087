/*
 * Unwinds the calling thread's own stack, from the tables that exceptions use, and gives an id for
 * it. It needs no frame pointers, reads only memory that is known to be readable, and takes some
 * 200 bytes of that stack.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The instruction, stack and frame pointers of whoever called the function that this is in. */
#define CALLER_REGISTERS()                                                         \
	(uintptr_t) __builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
		*(const uintptr_t *)__builtin_frame_address(0)

/** The id of that caller's stack. */
#define CALLER_STACK() unwind_stack(CALLER_REGISTERS())

uint64_t unwind_stack(uintptr_t ip, uintptr_t sp, uintptr_t fp);

/** False if libgcc's private structure is not as we know it. Stacks then have one frame. */
bool unwind_init(void);

/** After a library has been unloaded. */
void unwind_forget(void);
