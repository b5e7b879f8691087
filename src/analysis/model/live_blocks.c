#include "analysis/model/live_blocks.h"

#include "base/alloc.h"

#include <string.h>

#define FIRST_CAPACITY 256
#define RELEASED_EARLY_LIMIT 4096
#define MAPPING_LIMIT 65536 /* as many as the kernel allows by default */

void live_blocks_fini(struct live_blocks *blocks)
{
	free(TAKE(blocks->slots));
	blocks->count = blocks->capacity = 0;
	vector_fini(&blocks->mappings);
	id_map_fini(&blocks->released_early);
}

static size_t home_of(const struct live_blocks *blocks, uint64_t address)
{
	return address * 0x9e3779b97f4a7c15 >> (__builtin_clzll(blocks->capacity) + 1);
}

static struct live_block *probe(const struct live_blocks *blocks, uint64_t address)
{
	size_t at = home_of(blocks, address);
	while (blocks->slots[at].address && blocks->slots[at].address != address)
		at = (at + 1) & (blocks->capacity - 1);
	return &blocks->slots[at];
}

static void grow(struct live_blocks *blocks)
{
	AUTO_FREE struct live_block *old = blocks->slots;
	size_t old_capacity = blocks->capacity;
	blocks->capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
	blocks->slots = xcalloc(blocks->capacity, sizeof(*blocks->slots));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].address)
			*probe(blocks, old[i].address) = old[i];
}

static bool release_block(struct live_blocks *blocks, uint64_t address)
{
	struct live_block *slots = blocks->slots;
	struct live_block *block = blocks->count ? probe(blocks, address) : NULL;
	if (!block || !block->address)
		return false;
	blocks->release(blocks->context, block->owner, block->size, 1);
	blocks->count--;
	// Move up each later block that could no longer be found across the gap.
	size_t mask = blocks->capacity - 1, gap = block - slots;
	for (size_t at = (gap + 1) & mask; slots[at].address; at = (at + 1) & mask) {
		if (((at - home_of(blocks, slots[at].address)) & mask) >= ((at - gap) & mask)) {
			slots[gap] = slots[at];
			gap = at;
		}
	}
	slots[gap].address = 0;
	return true;
}

/*
 * realloc is recorded when it returns, and by then another thread may have been given its old
 * address. That allocation releases the old block early, and the address is noted so that the
 * realloc does not then release the other thread's block.
 */
static bool apply_to_heap(struct live_blocks *blocks, const struct allocation *call, void *owner)
{
	struct id_map *early = &blocks->released_early;
	if (call->is_resizing && call->address != call->old_address &&
	    id_map_get(early, call->old_address))
		id_map_put(early, call->old_address, NULL);
	else if (call->old_address)
		release_block(blocks, call->old_address);
	if (!call->address)
		return false;
	if (unlikely(release_block(blocks, call->address)) && early->count < RELEASED_EARLY_LIMIT)
		id_map_put(early, call->address, blocks);
	if (!owner)
		return false;
	if (4 * ++blocks->count > 3 * blocks->capacity)
		grow(blocks);
	*probe(blocks, call->address) = (struct live_block){ call->address, call->size, owner };
	return true;
}

static uint64_t end_of(uint64_t address, uint64_t size)
{
	return address + MIN(size, UINT64_MAX - address);
}

static size_t first_ending_after(const struct live_blocks *blocks, uint64_t address)
{
	size_t low = 0, high = blocks->mappings.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct live_block *mapping = &blocks->mappings.items[middle];
		if (mapping->address + mapping->size > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Put `count` mappings in place of `old_count`. */
static void splice(struct live_blocks *blocks, size_t at, size_t old_count,
		   const struct live_block *mappings, size_t count)
{
	vector_reserve(&blocks->mappings, blocks->mappings.count + count);
	struct live_block *place = blocks->mappings.items + at;
	memmove(place + count, place + old_count,
		(blocks->mappings.count - at - old_count) * sizeof(*place));
	memcpy(place, mappings, count * sizeof(*place));
	blocks->mappings.count += count - old_count;
}

static void unmap(struct live_blocks *blocks, uint64_t start, uint64_t end)
{
	size_t at = first_ending_after(blocks, start);
	while (start < end && at < blocks->mappings.count &&
	       blocks->mappings.items[at].address < end) {
		struct live_block old = blocks->mappings.items[at], rests[2];
		uint64_t old_end = old.address + old.size;
		int count = 0;
		if (old.address < start)
			rests[count++] =
				(struct live_block){ old.address, start - old.address, old.owner };
		if (old_end > end)
			rests[count++] = (struct live_block){ end, old_end - end, old.owner };
		blocks->release(blocks->context, old.owner,
				MIN(end, old_end) - MAX(start, old.address), 1 - count);
		splice(blocks, at, 1, rests, count);
		at += count;
	}
}

static bool is_mapped(const struct live_blocks *blocks, uint64_t address)
{
	size_t at = first_ending_after(blocks, address);
	return at < blocks->mappings.count && blocks->mappings.items[at].address <= address;
}

static bool apply_to_mappings(struct live_blocks *blocks, const struct allocation *call,
			      void *owner)
{
	bool is_known = !call->is_resizing || is_mapped(blocks, call->old_address);
	uint64_t end = end_of(call->address, call->size);
	unmap(blocks, call->old_address, end_of(call->old_address, call->old_size));
	unmap(blocks, call->address, end);
	if (!owner || !is_known || !call->address || !call->size ||
	    end - call->address != call->size || blocks->mappings.count >= MAPPING_LIMIT)
		return false;
	splice(blocks, first_ending_after(blocks, call->address), 0,
	       &(struct live_block){ call->address, call->size, owner }, 1);
	return true;
}

bool live_blocks_apply(struct live_blocks *blocks, const struct allocation *allocation, void *owner)
{
	return allocation->kind == MEMORY_HEAP ? apply_to_heap(blocks, allocation, owner)
					       : apply_to_mappings(blocks, allocation, owner);
}
