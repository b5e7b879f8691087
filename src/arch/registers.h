/* A thread's registers and the top of its stack, as they were at one moment. x86-64 only. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/** The kernel's struct pt_regs. */
struct registers {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	uint64_t orig_ax, ip, cs, flags, sp, ss;
};

struct stack_copy {
	const struct registers *registers;
	const void *bytes; /* from `sp` upwards */
	size_t size;
};
