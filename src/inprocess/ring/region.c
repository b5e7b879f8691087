#include "inprocess/ring/region.h"

#include "base/compiler.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint32_t region_allocate(struct region_view view, size_t size)
{
	struct region *region = view.region;
	size = ALIGN_UP(size, REGION_ALIGNMENT);
	uint32_t used = __atomic_load_n(&region->heap_used, __ATOMIC_RELAXED);
	do {
		uint64_t start = (uint64_t)REGION_HEADER_LIMIT + used;
		if (start > view.size || size > view.size - start)
			return 0;
		// The first allocation in a page puts memory behind all of that page.
		uint64_t backed = ALIGN_UP(start, REGION_PAGE);
		if (start + size > backed &&
		    !shared_memory_back((char *)region + backed,
					ALIGN_UP(start + size, REGION_PAGE) - backed))
			return 0;
	} while (!__atomic_compare_exchange_n(&region->heap_used, &used, used + size, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return REGION_HEADER_LIMIT + used;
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
