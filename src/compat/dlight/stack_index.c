#include "compat/dlight/stack_index.h"

#include "base/hash.h"

/* Nothing tells us that a thread has ended, so past this many, all are forgotten. */
#define THREAD_LIMIT (1 << 16)

uint32_t stack_index_add(struct stack_indexes *indexes, struct collector_host *host,
			 const struct collected_origin *origin, int32_t tid, uint64_t stack)
{
	const struct dtracelet *instrument = host->instrument;
	uint32_t index = (uintptr_t)id_map_get(&indexes->awaited, tid);
	if (index)
		stack_store_alias(host->stacks, stack_index_placeholder(instrument, index), stack);
	else
		index = ++indexes->count;
	id_map_put(&indexes->awaited, tid, NULL);
	host->emit(host, instrument->stack_map - instrument->packets, origin,
		   (struct collected_value[]){
			   { .number = tid }, { .number = index }, { .number = stack } });
	return index;
}

uint32_t stack_index_next(struct stack_indexes *indexes, int32_t tid)
{
	uintptr_t index = (uintptr_t)id_map_get(&indexes->awaited, tid) ?: ++indexes->count;
	if (indexes->awaited.count > THREAD_LIMIT)
		id_map_fini(&indexes->awaited);
	id_map_put(&indexes->awaited, tid, (void *)index);
	return index;
}

uint64_t stack_index_placeholder(const struct dtracelet *instrument, uint32_t index)
{
	return hash_add_text(index, instrument->id) & STACK_ID_MASK;
}
