/* Pairs allocations with their releases, and emits each block when it or its process ends. */
#include "analysis/model/live_blocks.h"
#include "analysis/model/state.h"
#include "analysis/model/threads/thread_record.h"

#include <sys/queue.h>

/* A process can leave millions of blocks, so those are spread over the calls that follow. */
#define LEFTOVERS_AT_ONCE 4

struct block {
	TAILQ_ENTRY(block) link;
	int64_t time_ns;
	uint64_t address, size, live_bytes;
	const struct stack *stack;
	struct thread_record thread;
	enum memory_kind kind;
};

TAILQ_HEAD(block_list, block);

struct heap {
	struct heaps *all;
	struct live_blocks blocks;
	struct block_list live;
};

struct heaps {
	struct model *model;
	struct id_map by_process;
	struct block_list leftovers;
	struct restored_thread allocator;
};

static void emit_and_free(struct heaps *heaps, struct block_list *list, struct block *block)
{
	bool is_released = list != &heaps->leftovers;
	const struct heap_block fact = {
		.thread = thread_restore(&heaps->allocator, &block->thread),
		.begin_ns = block->time_ns,
		.end_ns = is_released ? heaps->model->now_ns : block->time_ns,
		.address = block->address,
		.size = block->size,
		.leaked_bytes = block->live_bytes,
		.stack = block->stack,
		.kind = block->kind,
		.is_released = is_released,
	};
	EMIT(heaps->model, HEAP_BLOCK, &fact);
	TAILQ_REMOVE(list, block, link);
	free(block);
}

/* A mapping can go in several pieces. */
static void on_release(void *context, void *owner, uint64_t bytes, int blocks)
{
	(void)blocks;
	struct heap *heap = context;
	struct block *block = owner;
	block->live_bytes -= bytes;
	if (!block->live_bytes)
		emit_and_free(heap->all, &heap->live, block);
}

static bool emit_leftover(struct heaps *heaps)
{
	struct block *block = TAILQ_FIRST(&heaps->leftovers);
	if (!block)
		return false;
	emit_and_free(heaps, &heaps->leftovers, block);
	return true;
}

static struct heap *heap_of(struct heaps *heaps, const struct thread *thread)
{
	struct heap *heap = id_map_get(&heaps->by_process, process_key(thread));
	if (likely(heap))
		return heap;
	heap = NEW(struct heap);
	*heap = (struct heap){ .all = heaps, .blocks = { .release = on_release, .context = heap } };
	TAILQ_INIT(&heap->live);
	id_map_put(&heaps->by_process, process_key(thread), heap);
	return heap;
}

static void on_allocation(void *heaps, const struct allocation *call)
{
	struct heap *heap = heap_of(heaps, call->thread);
	AUTO_FREE struct block *block = call->address ? xmalloc(sizeof(*block)) : NULL;
	if (live_blocks_apply(&heap->blocks, call, block) && block) {
		*block = (struct block){ .time_ns = call->time_ns,
					 .address = call->address,
					 .size = call->size,
					 .live_bytes = call->size,
					 .stack = call->stack,
					 .thread = thread_record_of(call->thread),
					 .kind = call->kind };
		TAILQ_INSERT_TAIL(&heap->live, block, link);
		block = NULL;
	}
	for (int i = 0; i < LEFTOVERS_AT_ONCE && emit_leftover(heaps); i++)
		continue;
}

static void end_heap(struct heap *heap)
{
	TAILQ_CONCAT(&heap->all->leftovers, &heap->live, link);
	live_blocks_fini(&heap->blocks);
	free(heap);
}

/* What an exec takes away is no leak. */
static void on_edge(void *context, const struct heap_edge *edge)
{
	struct heaps *heaps = context;
	struct heap *heap = id_map_get(&heaps->by_process, process_key(edge->thread));
	if (!heap)
		return;
	for (struct block *block = TAILQ_FIRST(&heap->live); block && edge->program;
	     block = TAILQ_NEXT(block, link))
		block->live_bytes = 0;
	id_map_put(&heaps->by_process, process_key(edge->thread), NULL);
	end_heap(heap);
}

void heap_blocks_begin(struct model *model)
{
	struct heaps *heaps = model->heaps = ARENA_NEW(model->arena, struct heaps);
	heaps->model = model;
	TAILQ_INIT(&heaps->leftovers);
	model_observe(model, &(struct model_observer){ .allocation = on_allocation,
						       .heap_edge = on_edge,
						       .context = heaps });
}

bool heap_blocks_emit_last(struct heaps *heaps)
{
	id_map_foreach(slot, &heaps->by_process)
		end_heap(slot->value);
	id_map_fini(&heaps->by_process);
	return emit_leftover(heaps);
}
