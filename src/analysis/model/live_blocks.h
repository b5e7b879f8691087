/*
 * The blocks and mappings that one process has allocated and not released. It pairs each release
 * with its allocation, and reports that to the caller's "owner" of the block, such as the stack
 * that allocated it. Its memory follows the number of live blocks.
 */
#pragma once

#include "analysis/model/allocation.h"
#include "base/id_map.h"

struct live_block {
	uint64_t address, size;
	void *owner;
};

/** Set `release` and `context`, and zero the rest. */
struct live_blocks {
	/**
	 * Called for each release. `blocks` is how many fewer blocks there now are: usually 1, but
	 * 0 if an end of a mapping is cut off, and -1 if a hole splits a mapping in two.
	 */
	void (*release)(void *context, void *owner, uint64_t bytes, int blocks);
	void *context;

	struct live_block *slots; /* a hash table, in which the address 0 is a free slot */
	size_t count, capacity;
	VECTOR(struct live_block) mappings; /* by address */
	struct id_map released_early;	    /* see apply_to_heap() */
};

void live_blocks_fini(struct live_blocks *blocks);

/**
 * Release what the call released, and keep what it allocated under `owner`. False if nothing is
 * kept: `owner` is NULL, or the call allocates nothing or remaps what is not known, such as a file.
 */
bool live_blocks_apply(struct live_blocks *blocks, const struct allocation *allocation,
		       void *owner);
