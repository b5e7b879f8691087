/*
 * The innermost frames of an allocation or a lock wait are usually in libc or the C++ library.
 * Reports name such a stack for its first frame that is the program's own.
 */
#pragma once

#include "analysis/model/stacks.h"

/** The stack from its innermost frame outside a language's library; or all of it, if none is. */
const struct stack *stack_own_frame(const struct stack *stack);
