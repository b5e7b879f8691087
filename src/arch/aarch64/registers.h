/*
 * The registers of aarch64. Without ARCH_HAS_PROBES nothing reads them, so each of the lists that
 * arch/registers.h asks for has only its first item.
 */
#pragma once

/** The kernel's struct user_pt_regs. */
struct registers {
	uint64_t x[31], sp, ip, pstate;
};

#define ARCH_DWARF_REGISTERS REGISTER(x[0])
#define ARCH_PERF_MASK 1ULL
#define ARCH_PERF_REGISTERS REGISTER(x[0])
#define ARCH_C_ARGUMENTS REGISTER(x[0])
#define ARCH_GO_ARGUMENTS REGISTER(x[0])
#define ARCH_RESULT REGISTER(x[0])
#define ARCH_D_REGISTERS "enum { R_R0 };"
