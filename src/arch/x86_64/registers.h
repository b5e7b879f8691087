/* The registers of x86-64. arch/registers.h says what each list is for. */
#pragma once

/** The kernel's struct pt_regs. */
struct registers {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	uint64_t orig_ax, ip, cs, flags, sp, ss;
};

// clang-format off
#define R8_TO_R15 REGISTER(r8), REGISTER(r9), REGISTER(r10), REGISTER(r11), \
	REGISTER(r12), REGISTER(r13), REGISTER(r14), REGISTER(r15)

#define ARCH_DWARF_REGISTERS REGISTER(ax), REGISTER(dx), REGISTER(cx), REGISTER(bx), \
	REGISTER(si), REGISTER(di), REGISTER(bp), REGISTER(sp), R8_TO_R15, REGISTER(ip)

/* Unwinding has no use for the flags and the segment registers. */
#define ARCH_PERF_MASK 0xff01ffULL
#define ARCH_PERF_REGISTERS REGISTER(ax), REGISTER(bx), REGISTER(cx), REGISTER(dx), \
	REGISTER(si), REGISTER(di), REGISTER(bp), REGISTER(sp), REGISTER(ip), R8_TO_R15

#define ARCH_C_ARGUMENTS \
	REGISTER(di), REGISTER(si), REGISTER(dx), REGISTER(cx), REGISTER(r8), REGISTER(r9)
#define ARCH_GO_ARGUMENTS REGISTER(ax), REGISTER(bx), REGISTER(cx), REGISTER(di), REGISTER(si), \
	REGISTER(r8), REGISTER(r9), REGISTER(r10), REGISTER(r11)
#define ARCH_RESULT REGISTER(ax)

#define ARCH_D_REGISTERS \
	"enum { R_R15, R_R14, R_R13, R_R12, R_RBP, R_RBX, R_R11, R_R10, R_R9, R_R8, R_RAX, R_RCX," \
	"       R_RDX, R_RSI, R_RDI, R_RIP = 16, R_CS, R_RFL, R_RSP, R_SS };" \
	"enum { R_PC = R_RIP, R_SP = R_RSP, R_FP = R_RBP, R_PS = R_RFL," \
	"       R_R0 = R_RAX, R_R1 = R_RDX };" \
	"enum { R_SYSARG0 = R_RDI, R_SYSARG1 = R_RSI, R_SYSARG2 = R_RDX," \
	"       R_SYSARG3 = R_R10, R_SYSARG4 = R_R8, R_SYSARG5 = R_R9 };"
// clang-format on
