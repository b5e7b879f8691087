/*
 * A wrapper of vfork cannot call it, since the child would return through the wrapper's frame and
 * spoil it for the parent. This one calls `prepare`, and jumps to the function that that returns.
 */
#pragma once

#include "arch/arch.h"

// clang-format off
#define WRAP_VFORK(prepare) \
	__asm__(".pushsection .text\n .weak vfork\n .type vfork, %function\n .balign 16\n" \
		"vfork:\n .cfi_startproc\n" ARCH_CALL_THEN_JUMP(prepare) ".cfi_endproc\n" \
		".size vfork, . - vfork\n .popsection\n")
// clang-format on
