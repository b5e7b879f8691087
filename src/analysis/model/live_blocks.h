/* What one process has allocated and not released. Its memory follows the number of those. */
#pragma once

#include "analysis/model/allocation.h"
#include "base/id_map.h"

struct live_block {
	uint64_t address, size;
	void *owner;
};

/** Set the first two members and zero the rest. */
struct live_blocks {
	/** `blocks` is 1, but 0 for a mapping's end that is cut off, and -1 for a hole in one. */
	void (*release)(void *context, void *owner, uint64_t bytes, int blocks);
	void *context;

	struct live_block *slots; /* a hash table, in which the address 0 is a free slot */
	size_t count, capacity;
	VECTOR(struct live_block) mappings; /* by address */
	struct id_map released_early;	    /* see live_blocks_apply() */
};

void live_blocks_fini(struct live_blocks *blocks);

/**
 * Release what the call released, and keep what it allocated under `owner`. False if nothing is
 * kept: `owner` is NULL, or the call allocates nothing or remaps what is not known, such as a file.
 */
bool live_blocks_apply(struct live_blocks *blocks, const struct allocation *allocation,
		       void *owner);
