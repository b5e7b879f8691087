/*
 * What BPF programs need to know of the CPU. A CPU defines the kernel's `struct pt_regs`,
 * `struct thread_info` and `struct thread_struct`, the NR_ numbers of the system calls that the
 * programs watch for, and the functions that x86_64/bpf.h documents. For the instruction pointer,
 * the stack pointer and a function's result, programs use libbpf's PT_REGS_ macros.
 */
#pragma once

#include "arch/instruction.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include ARCH_HEADER(bpf.h)
