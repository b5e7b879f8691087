/* How to get from a frame to its caller's, from the tables that exceptions use. */
#pragma once

#include <stdint.h>

enum step {
	STEP_FROM_SP,
	STEP_FROM_FP,
	STEP_SIGNAL,	/* the kernel has saved the registers of the code that was interrupted */
	STEP_REALIGNED, /* perhaps GCC's frame with a realigned stack, whose table has expressions
			 */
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

/** Of any number. It takes about a microsecond, and over a kilobyte of stack. */
union rule rule_for(uintptr_t return_address);
