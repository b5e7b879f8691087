/* The calling thread's own stack, from the tables that exceptions use. Needs no frame pointers. */
#pragma once

#include <stdint.h>

/** The id of the stack of whoever called the function that this is written in. */
#define CALLER_STACK() unwind_stack(__builtin_frame_address(0), __builtin_return_address(0))

uint64_t unwind_stack(void *frame, void *return_address);

/** After a library has been unloaded. */
void unwind_forget(void);
