#include "ring/hub.h"

#include "base/compiler.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint32_t hub_allocate(struct hub *hub, size_t size)
{
	size = ALIGN_UP(size, HUB_HEAP_ALIGNMENT);
	uint32_t start = __atomic_load_n(&hub->heap_end, __ATOMIC_RELAXED);
	do {
		if (start > HUB_SIZE || size > HUB_SIZE - start)
			return 0;
		// The recorder backs the first page, and whoever enters another backs all of it.
		uint32_t backed = ALIGN_UP(start, HUB_PAGE);
		if (start + size > backed &&
		    !shared_memory_back((char *)hub + backed,
					ALIGN_UP(start + size, HUB_PAGE) - backed))
			return 0;
	} while (!__atomic_compare_exchange_n(&hub->heap_end, &start, start + size, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return start;
}

void *hub_at(struct hub *hub, uint32_t offset, size_t size)
{
	uint32_t end = __atomic_load_n(&hub->heap_end, __ATOMIC_RELAXED);
	if (end > HUB_SIZE || offset < sizeof(*hub) || offset % HUB_HEAP_ALIGNMENT ||
	    offset > end || size > end - offset)
		return NULL;
	return (char *)hub + offset;
}

bool hub_has_recorder(const struct hub *hub)
{
	return __atomic_load_n(&hub->recorder, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

void hub_ring_doorbell(struct hub *hub)
{
	if (__atomic_load_n(&hub->doorbell, __ATOMIC_RELAXED) &&
	    __atomic_exchange_n(&hub->doorbell, 0, __ATOMIC_RELAXED))
		futex_wake(&hub->doorbell);
}

bool shared_memory_back(void *start, size_t size)
{
	uintptr_t offset = (uintptr_t)start & (getpagesize() - 1);
	// In tmpfs, reading allocates and maps for writing too, and takes many pages at a time.
	return madvise((char *)start - offset, size + offset, MADV_POPULATE_READ) == 0;
}

void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns)
{
	struct timespec timeout = { .tv_nsec = MIN(timeout_ns, NS_PER_SEC - 1) };
	syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
}

void futex_wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
