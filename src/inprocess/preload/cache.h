/*
 * A set-associative cache for a helper: a power-of-two number of sets, of which a hash chooses one.
 * It starts small, and grows at load unless the program's limits are tight, since all that is
 * mapped counts against mlockall().
 */
#pragma once

#include "inprocess/ring/map_budget.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CACHE_ALIGNMENT 64

/* One word, so that threads see it change at once: the sets' address, plus the hash's shift. */
typedef char *cache_t;

#define CACHE_OVER(sets, bits) ((char *)(sets) + (64 - (bits)))

static inline void *cache_set(const cache_t *cache, uint64_t hash, size_t set_size)
{
	char *word = __atomic_load_n(cache, __ATOMIC_RELAXED);
	unsigned shift = (uintptr_t)word % CACHE_ALIGNMENT;
	return word - shift + (hash >> shift) * set_size;
}

/**
 * Move to 2^bits sets, if the budget allows, and forget what was held. After map_budget_update().
 */
static inline void cache_grow(cache_t *cache, int bits, size_t set_size)
{
	size_t size = set_size << bits;
	// A helper may wrap mmap(), and this is not the program's memory.
	long sets = map_budget_left() / 4 < size
			    ? -1
			    : syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (sets != -1)
		__atomic_store_n(cache, CACHE_OVER(sets, bits), __ATOMIC_RELAXED);
}
