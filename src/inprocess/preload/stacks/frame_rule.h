/*
 * A frame rule says how to get from a stack frame to its caller's. It is read from the tables that
 * exceptions use (.eh_frame), and is small enough to cache for each return address.
 */
#pragma once

#include <stdint.h>

enum step {
	STEP_FROM_SP,	/* the caller's frame is at an offset from the stack pointer */
	STEP_FROM_FP,	/* it is at an offset from the frame pointer */
	STEP_SIGNAL,	/* the kernel has saved the registers of the code that was interrupted */
	STEP_REALIGNED, /* the table has expressions, as GCC's has where it realigns the stack */
	STEP_NONE,	/* this is the outermost frame */
	STEP_UNKNOWN,	/* there is no table, as for code that was made at run time */
	STEP_ODD,	/* there is one that we cannot follow */
};

union rule {
	struct {
		int32_t offset;	   /* of the caller's stack pointer, from the step's register */
		int32_t fp_offset; /* from that; 0 if the caller's is still in its register */
		int32_t ip_offset; /* likewise */
		uint32_t step;
	};
	uint64_t bits[2];
};

/** Any number is safe as the address. It takes about a microsecond, and over 1 KiB of stack. */
union rule rule_for(uintptr_t return_address);
