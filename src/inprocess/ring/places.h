/*
 * Where in its ring's memory each sub-buffer lies.
 *
 * A ring is large for the sake of bursts. If its sub-buffers took its places in turn, every program
 * would pay for faulting all of it in, and would always write to memory that has left the cache. So
 * a sub-buffer that opens takes the first place that is free. While the recorder keeps up, the same
 * few places are used again and again, and the rest are never touched.
 *
 * A table in shared memory records the choices. An entry has the place, and the number of the
 * sub-buffer that it was chosen for. A ring that is overwritten gains nothing, since all of it is
 * always in use. It has no table, and neither has a ring with too many sub-buffers for one.
 */
#pragma once

#include "inprocess/ring/layout.h"

#include <stdbool.h>

#define PLACE_BITS 6
#define PLACE_LIMIT (1U << PLACE_BITS)

struct ring_places {
	uint32_t entries[PLACE_LIMIT];
};

/** The place of a sub-buffer that has been opened. `places` is NULL for a ring with no table. */
static inline uint32_t place_of(const struct ring_places *places, uint32_t count_shift,
				uint64_t subbuf)
{
	uint32_t mask = (1U << count_shift) - 1;
	return mask & (places ? __atomic_load_n(&places->entries[subbuf & mask], __ATOMIC_RELAXED)
			      : (uint32_t)subbuf);
}

/**
 * Give a place to the sub-buffer that begins at `head`, unless it has one. The `waiting` ones
 * before it keep theirs. False if the ring's head has moved on. Any number of writers may try at
 * once, and any may stop for good part way.
 */
static inline bool place_choose(struct ring_places *places, const struct ring *ring,
				uint32_t count_shift, uint64_t subbuf, uint64_t head,
				int32_t waiting)
{
	uint32_t *entry = &places->entries[subbuf & ((1U << count_shift) - 1)];
	uint32_t owner = (uint32_t)(subbuf + 1) << PLACE_BITS;
	// Read before the head, so that this is not the entry of some later sub-buffer.
	uint32_t before = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
	if (__atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) != head)
		return false;
	if ((before & -PLACE_LIMIT) == owner)
		return true;
	uint64_t taken = 0;
	for (int32_t i = 1; i <= waiting; i++)
		taken |= 1ULL << place_of(places, count_shift, subbuf - i);
	return __atomic_compare_exchange_n(entry, &before, owner | __builtin_ctzll(~taken), false,
					   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}
