/*
 * A thread's registers, as the kernel saves them. Code outside arch/ may name `ip` and `sp`. It
 * knows any other register only by its offset in `struct registers`, from these lists:
 *
 * ARCH_DWARF_REGISTERS   In the order of their DWARF numbers.
 * ARCH_PERF_REGISTERS    In the order of a perf sample that asks for ARCH_PERF_MASK.
 * ARCH_C_ARGUMENTS       Those that hold a C function's first arguments.
 * ARCH_GO_ARGUMENTS      Those that hold a Go function's.
 * ARCH_RESULT            The one that holds a function's result.
 *
 * ARCH_D_REGISTERS is D source code that declares the indices of `uregs[]`. They must include
 * R_SYSARG0 to R_SYSARG5, which hold a system call's arguments even as it returns.
 */
#pragma once

#include "arch/arch.h"

#include <stddef.h>
#include <stdint.h>

#define REGISTER(name) offsetof(struct registers, name)
#define NO_REGISTER UINT16_MAX

#include ARCH_HEADER(registers.h)

/** The register at an offset. */
#define REGISTER_AT(registers, offset) (((uint64_t *)(registers))[(offset) / sizeof(uint64_t)])

/** A thread's registers and the top of its stack, as they were at one moment. */
struct stack_copy {
	const struct registers *registers;
	const void *bytes; /* from `sp` upwards */
	size_t size;
};
