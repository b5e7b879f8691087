/* Puts a user stack together from the chunks that changed, which bpf/shared.h describes. */
#pragma once

#include "base/id_map.h"
#include "record/dlang/bpf/shared.h"

/** A zeroed one is empty. */
struct stack_chunks {
	struct id_map kept; /* by CPU: the same KEPT_CHUNKS as in the kernel */
	uint8_t *whole;
};

void stack_chunks_fini(struct stack_chunks *chunks);

/** Call this for each recorded stack, in the order of its ring. The copy lasts until the next. */
struct stack_copy stack_chunks_join(struct stack_chunks *chunks, uint32_t cpu,
				    const struct user_stack *stack);
