/* Keeps the total of the memory in use, and emits it whenever a graph of it would visibly move. */
#include "inprocess/preload/heap/heap.h"
#include "inprocess/preload/heap/heap_provider.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#define SHARD_BITS 4
#define SMALLEST_STEP 4096
#define STEPS_TO_THE_PEAK 256

/* Threads are spread over these, so that they seldom share a cache line. */
static struct shard {
	int64_t bytes, published_bytes;
} __attribute__((aligned(64))) shards[1 << SHARD_BITS];

/* What sbrk(0) would return, without the call. */
extern const char *__curbrk;

static int64_t step_bytes = SMALLEST_STEP;
static const char *segment_start, *published_break;
static size_t (*usable_size)(void *);

void usage_start(void)
{
	segment_start = sbrk(0);
	// The C library's would misread the blocks of another allocator.
	if (is_of_allocator(NEXT(malloc_usable_size)))
		usable_size = NEXT(malloc_usable_size);
	usage_publish();
}

int __sanitizer_get_ownership(const void *block) __attribute__((weak, visibility("default")));

int64_t usage_of(void *block)
{
	// A sanitizer would report our question, and not the program's bad free.
	if (unlikely(__sanitizer_get_ownership) && !__sanitizer_get_ownership(block))
		return 0;
	return block && usable_size ? (int64_t)usable_size(block) : 0;
}

void usage_publish(void)
{
	int64_t total = 0;
	for (size_t i = 0; i < ARRAY_SIZE(shards); i++)
		total += __atomic_load_n(&shards[i].bytes, __ATOMIC_RELAXED);
	if (total / STEPS_TO_THE_PEAK > __atomic_load_n(&step_bytes, __ATOMIC_RELAXED))
		__atomic_store_n(&step_bytes, total / STEPS_TO_THE_PEAK, __ATOMIC_RELAXED);
	const char *end = __atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
	__atomic_store_n(&published_break, end, __ATOMIC_RELAXED);
	int64_t segment = end - segment_start;
	tracepoint(heap, usage, MAX(total, 0), MAX(segment, 0));
}

void usage_add(int64_t bytes)
{
	struct shard *shard = &shards[hash_step(0, (uintptr_t)&heap_is_busy) >> (64 - SHARD_BITS)];
	int64_t sum = __atomic_add_fetch(&shard->bytes, bytes, __ATOMIC_RELAXED);
	int64_t moved = llabs(sum - __atomic_load_n(&shard->published_bytes, __ATOMIC_RELAXED));
	if (likely(moved < __atomic_load_n(&step_bytes, __ATOMIC_RELAXED) &&
		   __atomic_load_n(&__curbrk, __ATOMIC_RELAXED) ==
			   __atomic_load_n(&published_break, __ATOMIC_RELAXED)))
		return;
	__atomic_store_n(&shard->published_bytes, sum, __ATOMIC_RELAXED);
	usage_publish();
}
