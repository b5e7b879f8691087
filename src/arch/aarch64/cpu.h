/* The constants and small assembly routines of aarch64. arch/arch.h says what each means. */
#pragma once

#define ARCH_HAS_PROBES 0
#define ARCH_MACRO "__aarch64__"
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_RELOCATION_PLT R_AARCH64_JUMP_SLOT
#define ARCH_RELOCATION_GOT R_AARCH64_GLOB_DAT
#define ARCH_RELOCATION_INDIRECT R_AARCH64_IRELATIVE
#define ARCH_AUDIT AUDIT_ARCH_AARCH64
/* No system call is traced here, so the only names that are met come from x86-64's traces. */
#define ARCH_SYSCALLS "arch/x86_64/syscalls.def"
#define ARCH_LARGEST_PAGE 65536
#define ARCH_BREAKPOINT 0xd4200000L /* brk #0 */
#define ARCH_BREAKPOINT_MASK 0xffffffffL

#define ARCH_CALL_PUSH_SIZE 0
#define ARCH_ADDRESS_MASK ((1UL << 48) - 1)
#define ARCH_DWARF_FP 29
#define ARCH_DWARF_SP 31
#define ARCH_DWARF_IP 30
#define ARCH_DWARF_COUNT 32
#define ARCH_LIBGCC_COLUMNS 98
#define ARCH_REALIGNED_SAVES 0

#define ARCH_SIGRETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4" /* mov x8, #139; svc #0 */
#define ARCH_SIGNAL_FP (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs[29]))
#define ARCH_SIGNAL_SP (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.sp))
#define ARCH_SIGNAL_IP (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc))
#define ARCH_SIGNAL_LINK (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs[30]))

#define ARCH_CALL_THEN_JUMP(function)                                                            \
	"hint 34\n stp x29, x30, [sp, -16]!\n .cfi_adjust_cfa_offset 16\n .cfi_offset x30, -8\n" \
	"bl " #function "\n mov x16, x0\n"                                                       \
	"ldp x29, x30, [sp], 16\n .cfi_adjust_cfa_offset -16\n .cfi_restore x30\n br x16\n"

#define ARCH_CALL_ON_STACK                                                    \
	"stp x29, x30, [sp, -16]!\n mov x29, sp\n"                            \
	".cfi_def_cfa x29, 16\n .cfi_offset x29, -16\n .cfi_offset x30, -8\n" \
	"mov sp, x2\n blr x1\n mov sp, x29\n ldp x29, x30, [sp], 16\n"        \
	".cfi_def_cfa sp, 0\n .cfi_restore x29\n .cfi_restore x30\n ret\n"
