/*
 * Everything that depends on the CPU. The rest of Tracelight names no register or instruction, and
 * never tests which CPU it is built for; tests/support/layers.py checks that.
 *
 * Each header in this folder says what the rest may use, and includes its namesake from the CPU's
 * own folder. x86_64/ has everything. aarch64/ has step 1 below.
 *
 * To port to another 64-bit, little-endian CPU, copy aarch64/ to a folder named as `uname -m` names
 * the CPU, and add it to ARCH_HEADER. Then take these steps, each of which is useful alone.
 *
 * 1. Tracepoints, the heap and lock instruments, and reading traces.
 *    [ ] cpu.h: the constants and the two assembly routines that are listed below.
 *    [ ] arch.cmake: the names that the dynamic loader has for the CPU.
 *    [ ] A toolchain file in cmake/, and a test like tests/inprocess/test_aarch64.py.
 *
 * 2. Fast tracepoints. Until then, each event takes a lock and calls clock_gettime().
 *    [ ] ticks.h: a counter that is cheap to read.
 *    [ ] rseq.h: the restartable sequences. Mind the order of stores on a weakly ordered CPU.
 *
 * 3. Kernel events, samples and D. Set ARCH_HAS_PROBES in cpu.h and arch.cmake when these are done.
 *    [ ] registers.h: the registers, and how DWARF, perf, D and the calling conventions order them.
 *    [ ] syscalls.def: the system calls. Name it in ARCH_SYSCALLS.
 *    [ ] bpf.h and bpf_flags.txt: what BPF programs read. Name the flags in arch.cmake.
 *    [ ] The functions of instruction.h, which find a function's returns, and of operand.h, which
 *        find a static probe's arguments.
 *    [ ] timer.h: what the timer's signal handler needs.
 *    [ ] Three pieces of shared code have only met CPUs like x86-64. symbols/unwind_rule.c and
 *        record/dlang/bpf/ take a function's return address from the stack, not from a link
 *        register, and record/kernel/ looks for the preempt count among the per-CPU variables.
 *
 * cpu.h has only macros, since BPF programs include it too:
 *
 * ARCH_HAS_PROBES            Whether step 3 is done.
 * ARCH_MACRO                 The macro by which a C preprocessor announces this CPU.
 * ARCH_ELF_MACHINE           An ELF header's e_machine.
 * ARCH_RELOCATION_*          The relocations that fill a slot with a function's address.
 * ARCH_AUDIT                 The `arch` that a seccomp filter sees.
 * ARCH_SYSCALLS              The table of system calls.
 * ARCH_LARGEST_PAGE          The largest page size that a kernel may be built with.
 * ARCH_OLDEST_GLIBC          The first symbol version, if glibc keeps outdated functions under it.
 * ARCH_BREAKPOINT, _MASK     A breakpoint, and the bits that it replaces in a word of code.
 * ARCH_CALL_PUSH_SIZE        The bytes that a call pushes; 0 if it sets a link register instead.
 * ARCH_ADDRESS_MASK          The bits of a return address that are not its signature.
 * ARCH_DWARF_FP, _SP, _IP    DWARF's numbers for the frame pointer, the stack pointer and the
 *                            return address.
 * ARCH_DWARF_COUNT           How many of DWARF's registers unwinding keeps track of.
 * ARCH_LIBGCC_COLUMNS        How many registers libgcc's `struct frame_state` has room for.
 * ARCH_REALIGNED_SAVES       How many registers GCC may save in a frame that realigns the stack.
 * ARCH_SIGRETURN_CODE        The machine code that a signal handler returns to.
 * ARCH_SIGNAL_FP, _SP, _IP,  Where a signal's frame has the interrupted code's registers, counted
 *   _LINK                    from the stack pointer after the handler has returned.
 * ARCH_CALL_THEN_JUMP(f)     Assembly that calls f, and jumps to the address that f returns.
 * ARCH_CALL_ON_STACK         Assembly for a function (argument, work, top) that calls
 *                            work(argument) on the stack that ends at `top`.
 */
#pragma once

#define ARCH_QUOTED(path) #path

// clang-format off
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define ARCH_HEADER(name) ARCH_QUOTED(arch/x86_64/name)
#elif defined(__aarch64__)
#define ARCH_HEADER(name) ARCH_QUOTED(arch/aarch64/name)
#else
#error "Tracelight has not been ported to this CPU: see src/arch/arch.h"
#endif
// clang-format on

/* The CPUs that have ARCH_HAS_PROBES, for messages that say where a feature does work. */
#define ARCH_NAMES_WITH_PROBES "x86-64"

#include ARCH_HEADER(cpu.h)
