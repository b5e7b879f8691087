/*
 * A region is the start of a sparse file in shared memory: a header, then a heap that only grows.
 * Any process may allocate in it without a lock. All zeroes is a valid empty region.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHARED_MEMORY "/dev/shm"

#define REGION_SIZE (16U << 20) /* at most */
#define REGION_HEADER_LIMIT (32U << 10)
#define REGION_ALIGNMENT 32

/* A multiple of every page size. Whoever creates a region puts memory behind the first of these. */
#define REGION_PAGE (64U << 10)

/* The first member of each header. Places in the heap are offsets from it. */
struct region {
	uint32_t heap_used;
	uint32_t reserved;
};

/* The first `size` bytes of a region, as one process has them mapped. */
struct region_view {
	struct region *region;
	uint32_t size;
};

/** The offset up to which the region is in use. */
static inline uint64_t region_end(const struct region *region)
{
	return (uint64_t)REGION_HEADER_LIMIT +
	       __atomic_load_n(&region->heap_used, __ATOMIC_RELAXED);
}

/** `size` zeroed bytes, with memory behind them. 0 if there is no room in the view. */
uint32_t region_allocate(struct region_view view, size_t size);

/** The bytes at an offset, or NULL unless all of them have been allocated and are in the view. */
static inline void *region_at(struct region_view view, uint32_t offset, size_t size)
{
	uint64_t end = region_end(view.region);
	end = end < view.size ? end : view.size;
	if (offset < REGION_HEADER_LIMIT || offset % REGION_ALIGNMENT || offset > end ||
	    size > end - offset)
		return NULL;
	return (char *)view.region + offset;
}

/**
 * Allocate the memory behind part of a shared file, which would raise SIGBUS at a touch if there
 * were none. False if /dev/shm is full.
 */
bool shared_memory_back(void *start, size_t size);

/** Sleep while the word has this value, for at most a second. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
void futex_wake(uint32_t *word);
