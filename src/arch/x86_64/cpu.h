/* The constants and small assembly routines of x86-64. arch/arch.h says what each means. */
#pragma once

#define ARCH_HAS_PROBES 1
#define ARCH_MACRO "__x86_64__"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELOCATION_PLT R_X86_64_JUMP_SLOT
#define ARCH_RELOCATION_GOT R_X86_64_GLOB_DAT
#define ARCH_RELOCATION_INDIRECT R_X86_64_IRELATIVE
#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_SYSCALLS "arch/x86_64/syscalls.def"
#define ARCH_LARGEST_PAGE 4096
#define ARCH_OLDEST_GLIBC "GLIBC_2.2.5"
#define ARCH_BREAKPOINT 0xccL /* int3 */
#define ARCH_BREAKPOINT_MASK 0xffL

#define ARCH_CALL_PUSH_SIZE 8
#define ARCH_ADDRESS_MASK (~0UL)
#define ARCH_DWARF_FP 6
#define ARCH_DWARF_SP 7
#define ARCH_DWARF_IP 16
#define ARCH_DWARF_COUNT 17
#define ARCH_LIBGCC_COLUMNS 18
#define ARCH_REALIGNED_SAVES 6

#define ARCH_SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" /* mov $15, %rax; syscall */
#define ARCH_SIGNAL_FP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define ARCH_SIGNAL_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define ARCH_SIGNAL_IP offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define ARCH_SIGNAL_LINK 0 /* There is no link register. */

#define ARCH_CALL_THEN_JUMP(function)                                               \
	"endbr64\n subq $8, %rsp\n .cfi_adjust_cfa_offset 8\n call " #function "\n" \
	"addq $8, %rsp\n .cfi_adjust_cfa_offset -8\n jmp *%rax\n"

#define ARCH_CALL_ON_STACK                                             \
	"push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n" \
	"mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"                \
	"mov %rdx, %rsp\n call *%rsi\n"                                \
	"leave\n .cfi_def_cfa %rsp, 8\n ret\n"
