/* Where a system call has its arguments. */
#pragma once

#include "record/kernel/bpf/kernel_types.h"
#include "record/kernel/shared.h"

/* Those of x86-64, whatever this is built for. */
enum syscall_number {
	NR_MMAP = 9,
	NR_RT_SIGRETURN = 15,
	NR_CLONE = 56,
	NR_FORK = 57,
	NR_VFORK = 58,
	NR_EXECVE = 59,
	NR_IO_SUBMIT = 209,
	NR_EXECVEAT = 322,
	NR_CLONE3 = 435,
};

static __always_inline void read_arguments(uint64_t *arguments, const struct pt_regs *regs,
					   uint32_t slot)
{
	arguments[0] = regs->di;
	arguments[1] = regs->si;
	arguments[2] = regs->dx;
	arguments[3] = regs->r10;
	arguments[4] = regs->r8;
	arguments[5] = regs->r9;
	barrier();
	if (slot == SYSCALL_COMPAT) {
		arguments[0] = (uint32_t)regs->bx;
		arguments[1] = (uint32_t)regs->cx;
		arguments[2] = (uint32_t)regs->dx;
		arguments[3] = (uint32_t)regs->si;
		arguments[4] = (uint32_t)regs->di;
		arguments[5] = (uint32_t)regs->bp;
	}
}
