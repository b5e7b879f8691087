/* Each way to allocate, with a known peak and known leaks. Prints nothing, to allocate no more. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KEEP(pointer)                                         \
	({                                                    \
		void *kept_ = (pointer);                      \
		__asm__ volatile("" : "+r"(kept_)::"memory"); \
		kept_;                                        \
	})
#define STEP static __attribute__((noinline)) void
#define MIB ((size_t)1 << 20)

static volatile size_t too_much = (size_t)-1 / 2;

STEP leak_with_each(void)
{
	void *aligned;
	KEEP(malloc(1000));
	KEEP(calloc(10, 200));
	KEEP(realloc(KEEP(malloc(50)), 3000));
	KEEP(reallocarray(NULL, 4, 1000));
	KEEP(memalign(64, 5000));
	KEEP(aligned_alloc(16, 6000));
	KEEP(valloc(7000));
	if (posix_memalign(&aligned, 128, 8000) == 0)
		KEEP(aligned);
}

STEP fail_with_each(void)
{
	void *block = KEEP(malloc(100));
	if (KEEP(malloc(too_much)) || errno != ENOMEM || KEEP(calloc(too_much, 4)) ||
	    KEEP(realloc(KEEP(block), too_much)) ||
	    posix_memalign(&(void *){ block }, 3, 1) != EINVAL)
		abort();
	KEEP(realloc(block, 0));
}

STEP reach_peak(void)
{
	void *blocks[8];
	for (int i = 0; i < 8; i++)
		blocks[i] = KEEP(malloc(MIB));
	for (int i = 0; i < 8; i++)
		free(blocks[i]);
}

STEP stay_below_peak(void)
{
	for (int i = 0; i < 100; i++)
		free(KEEP(malloc(4 * MIB)));
}

STEP map_memory(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *start = mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, flags, -1, 0);
	munmap(start + MIB, 14 * MIB);
	KEEP(mremap(start, MIB, 3 * MIB, MREMAP_MAYMOVE));
	KEEP(mmap(NULL, 100 * MIB, PROT_NONE, flags, -1, 0));
}

int main(void)
{
	leak_with_each();
	fail_with_each();
	reach_peak();
	stay_below_peak();
	map_memory();
	return 0;
}
