/* What the signal handler of inprocess/preload/timer/ needs from x86-64. */
#pragma once

#include "arch/registers.h"

#include <ucontext.h>

/* The kernel's frame takes 3.5 KiB with AVX-512. It enforces a larger size itself for AMX. */
#define ARCH_SMALLEST_SIGNAL_STACK 5120

/* No program or library is loaded at a wider address. */
#define ARCH_USER_ADDRESS_BITS 47

static inline struct registers registers_at_signal(const ucontext_t *context)
{
	const greg_t *r = context->uc_mcontext.gregs;
	// clang-format off
	return (struct registers){
		.ax = r[REG_RAX], .bx = r[REG_RBX], .cx = r[REG_RCX], .dx = r[REG_RDX],
		.si = r[REG_RSI], .di = r[REG_RDI], .bp = r[REG_RBP], .sp = r[REG_RSP],
		.r8 = r[REG_R8], .r9 = r[REG_R9], .r10 = r[REG_R10], .r11 = r[REG_R11],
		.r12 = r[REG_R12], .r13 = r[REG_R13], .r14 = r[REG_R14], .r15 = r[REG_R15],
		.ip = r[REG_RIP],
	};
	// clang-format on
}

/* ARCH_SIGRETURN_CODE as assembly. Unwinders know a signal's frame by these very instructions. */
#define ARCH_SIGRETURN "movq $15, %rax\n syscall\n"

/* These two do the work of memcpy() and memset(), and are never compiled into calls of them. */

static inline void bytes_copy(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void bytes_fill(void *to, int byte, size_t size)
{
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}
