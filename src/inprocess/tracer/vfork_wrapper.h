/*
 * A wrapper of vfork cannot call it, since the child would return through the wrapper's frame and
 * spoil it for the parent. This one calls `prepare`, and jumps to the function that that returns.
 */
#pragma once

#if defined(__x86_64__)
#define VFORK_BODY(prepare)                                                        \
	"endbr64\n subq $8, %rsp\n .cfi_adjust_cfa_offset 8\n call " #prepare "\n" \
	"addq $8, %rsp\n .cfi_adjust_cfa_offset -8\n jmp *%rax\n"
#elif defined(__aarch64__)
#define VFORK_BODY(prepare)                                                                      \
	"hint 34\n stp x29, x30, [sp, -16]!\n .cfi_adjust_cfa_offset 16\n .cfi_offset x30, -8\n" \
	"bl " #prepare "\n mov x16, x0\n"                                                        \
	"ldp x29, x30, [sp], 16\n .cfi_adjust_cfa_offset -16\n .cfi_restore x30\n br x16\n"
#endif

#ifdef VFORK_BODY
#define WRAP_VFORK(prepare)                                                                \
	__asm__(".pushsection .text\n .weak vfork\n .type vfork, %function\n .balign 16\n" \
		"vfork:\n .cfi_startproc\n" VFORK_BODY(                                    \
			prepare) ".cfi_endproc\n"                                          \
				 ".size vfork, . - vfork\n .popsection\n")
#else
#define WRAP_VFORK(prepare)
#endif
