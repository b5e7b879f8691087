/* The table `allocations`: a row for each block, made when it is released or its process ends. */
#include "analysis/model/live_blocks.h"
#include "analysis/reports/report_scope.h"
#include "analysis/sql/tables/model_tables.h"

#include <sys/queue.h>

/* A process can leave millions of blocks, so their rows are spread over the calls that follow. */
#define LEFTOVERS_AT_ONCE 4

struct block {
	TAILQ_ENTRY(block) link;
	int64_t time_ns;
	uint64_t address, size, stack, live_bytes;
	const char *host;
	int32_t pid, tid;
	char thread[THREAD_NAME_BYTES];
	enum memory_kind kind;
};

TAILQ_HEAD(block_list, block);

struct heap {
	struct row_writer *writer;
	struct live_blocks blocks;
	struct block_list live;
	int64_t now_ns;
};

struct heaps {
	struct id_map by_process;
	struct block_list leftovers;
};

static const struct column columns[] = {
	{ "ts", CELL_INTEGER, false },		THREAD_COLUMNS,
	{ "kind", CELL_TEXT, false },		{ "address", CELL_INTEGER, false },
	{ "size", CELL_INTEGER, false },	{ "stack", CELL_INTEGER, false },
	{ "lifetime_ns", CELL_INTEGER, false }, { "leaked_bytes", CELL_INTEGER, false },
};

static void put_and_free(struct row_writer *writer, struct block_list *list, struct block *block,
			 struct cell lifetime)
{
	const struct cell row[ARRAY_SIZE(columns)] = {
		integer_cell(block->time_ns),
		string_cell(block->host),
		id_cell(block->pid),
		id_cell(block->tid),
		string_cell(block->thread),
		string_cell(block->kind == MEMORY_HEAP ? "heap" : "mapped"),
		integer_cell((int64_t)block->address),
		integer_cell((int64_t)block->size),
		block->stack ? integer_cell((int64_t)block->stack) : NULL_CELL,
		lifetime,
		integer_cell((int64_t)block->live_bytes),
	};
	if (row_writer_wants(writer, block->time_ns))
		row_writer_put(writer, row);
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
		put_and_free(heap->writer, &heap->live, block,
			     integer_cell((int64_t)elapsed_ns(block->time_ns, heap->now_ns)));
}

static bool put_leftover(struct row_writer *writer)
{
	struct block_list *leftovers = &((struct heaps *)writer->state)->leftovers;
	struct block *block = TAILQ_FIRST(leftovers);
	if (block)
		put_and_free(writer, leftovers, block, NULL_CELL);
	return !TAILQ_EMPTY(leftovers);
}

static struct heap *heap_of(struct row_writer *writer, const struct thread *thread)
{
	struct heaps *heaps = writer->state;
	struct heap *heap = id_map_get(&heaps->by_process, process_key(thread));
	if (likely(heap))
		return heap;
	heap = NEW(struct heap);
	*heap = (struct heap){ writer, .blocks = { .release = on_release, .context = heap } };
	TAILQ_INIT(&heap->live);
	id_map_put(&heaps->by_process, process_key(thread), heap);
	return heap;
}

static void on_allocation(void *writer, const struct allocation *call)
{
	const struct thread *thread = call->thread;
	struct heap *heap = heap_of(writer, thread);
	heap->now_ns = call->time_ns;
	AUTO_FREE struct block *block = call->address ? xmalloc(sizeof(*block)) : NULL;
	if (live_blocks_apply(&heap->blocks, call, block) && block) {
		*block = (struct block){ .time_ns = call->time_ns,
					 .address = call->address,
					 .size = call->size,
					 .stack = call->stack ? call->stack->id : 0,
					 .live_bytes = call->size,
					 .host = thread_host_name(thread),
					 .pid = pass_task_id(heap->writer->pass,
							     thread->process->id),
					 .tid = pass_task_id(heap->writer->pass, thread->id),
					 .kind = call->kind };
		memcpy(block->thread, thread->name, sizeof(block->thread));
		TAILQ_INSERT_TAIL(&heap->live, block, link);
		block = NULL;
	}
	for (int i = 0; i < LEFTOVERS_AT_ONCE && put_leftover(writer); i++)
		continue;
}

static void end_heap(struct heaps *heaps, struct heap *heap)
{
	TAILQ_CONCAT(&heaps->leftovers, &heap->live, link);
	live_blocks_fini(&heap->blocks);
	free(heap);
}

/* What an exec takes away is no leak. */
static void on_edge(void *context, const struct heap_edge *edge)
{
	struct heaps *heaps = ((struct row_writer *)context)->state;
	struct heap *heap = id_map_get(&heaps->by_process, process_key(edge->thread));
	if (!heap)
		return;
	for (struct block *block = TAILQ_FIRST(&heap->live); block && edge->program;
	     block = TAILQ_NEXT(block, link))
		block->live_bytes = 0;
	id_map_put(&heaps->by_process, process_key(edge->thread), NULL);
	end_heap(heaps, heap);
}

static void end_all_heaps(struct heaps *heaps)
{
	id_map_foreach(slot, &heaps->by_process)
		end_heap(heaps, slot->value);
	id_map_fini(&heaps->by_process);
}

static bool put_more(struct row_writer *writer)
{
	end_all_heaps(writer->state);
	return put_leftover(writer);
}

static void *new_state(void)
{
	struct heaps *heaps = NEW(struct heaps);
	TAILQ_INIT(&heaps->leftovers);
	return heaps;
}

static void free_state(void *state)
{
	struct heaps *heaps = state;
	end_all_heaps(heaps);
	for (struct block *block = TAILQ_FIRST(&heaps->leftovers), *next; block; block = next) {
		next = TAILQ_NEXT(block, link);
		free(block);
	}
	free(heaps);
}

const struct model_table allocations_table = {
	.name = "allocations",
	.topic = TOPIC_HEAP,
	.columns = columns,
	.column_count = ARRAY_SIZE(columns),
	.observer = { .allocation = on_allocation, .heap_edge = on_edge },
	.new_state = new_state,
	.put_more = put_more,
	.free_state = free_state,
};
