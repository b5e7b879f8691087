/* Where in a stack the program's own code begins, past the allocator or the lock's wrappers. */
#pragma once

#include "analysis/model/stacks.h"

/** The innermost frame that is not a language's own library; failing that, the innermost. */
const struct stack *stack_own_frame(const struct stack *stack);
