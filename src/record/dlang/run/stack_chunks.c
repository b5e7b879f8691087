#include "record/dlang/run/stack_chunks.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

void stack_chunks_fini(struct stack_chunks *chunks)
{
	id_map_free_values(&chunks->kept);
	free(chunks->whole);
}

struct stack_copy stack_chunks_join(struct stack_chunks *chunks, uint32_t cpu,
				    const struct user_stack *stack)
{
	const uint8_t *sent = (const uint8_t *)(stack + 1);
	uint64_t below = stack->registers.sp % STACK_CHUNK, start = stack->registers.sp - below;
	if (!stack->is_kept)
		return (struct stack_copy){ &stack->registers, sent + below, stack->size };

	uint8_t *kept = id_map_get(&chunks->kept, cpu);
	if (!kept) {
		kept = xcalloc(KEPT_CHUNKS, STACK_CHUNK);
		id_map_put(&chunks->kept, cpu, kept);
		chunks->whole = chunks->whole ?: xmalloc(STACK_COPY_LIMIT);
	}
	for (size_t i = 0; i * STACK_CHUNK < below + stack->size; i++) {
		uint8_t *chunk = kept + kept_chunk_index(start + i * STACK_CHUNK) * STACK_CHUNK;
		if (stack->is_sent[i / 64] >> i % 64 & 1) {
			memcpy(chunk, sent, STACK_CHUNK);
			sent += STACK_CHUNK;
		}
		memcpy(chunks->whole + i * STACK_CHUNK, chunk, STACK_CHUNK);
	}
	return (struct stack_copy){ &stack->registers, chunks->whole + below, stack->size };
}
