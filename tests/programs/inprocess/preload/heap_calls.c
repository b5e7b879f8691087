/* Each way to allocate, with a known peak and known leaks. Prints nothing, to allocate no more. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define STEP static __attribute__((noinline)) void
#define MIB ((size_t)1 << 20)

static volatile size_t nothing, too_much = (size_t)-1 / 2;
static void *volatile kept;

/* Hides a block's fate from the compiler. */
static void *keep(void *block)
{
	kept = block;
	return kept;
}

STEP leak_with_each(void)
{
	void *aligned;
	keep(malloc(1000));
	keep(calloc(10, 200));
	keep(realloc(keep(malloc(50)), 3000));
	keep(reallocarray(NULL, 4, 1000));
	keep(memalign(64, 5000));
	keep(aligned_alloc(16, 6000));
	keep(valloc(7000));
	if (posix_memalign(&aligned, 128, 8000) == 0)
		keep(aligned);
}

STEP fail_with_each(void)
{
	void *block = keep(malloc(100));
	if (keep(malloc(too_much)) || errno != ENOMEM || keep(calloc(too_much, 4)) ||
	    keep(realloc(keep(block), too_much)) ||
	    posix_memalign(&(void *){ block }, 3, 1) != EINVAL)
		abort();
	keep(realloc(block, nothing));
}

STEP reach_peak(void)
{
	void *blocks[8];
	for (int i = 0; i < 8; i++)
		blocks[i] = keep(malloc(MIB));
	for (int i = 0; i < 8; i++)
		free(blocks[i]);
}

STEP stay_below_peak(void)
{
	for (int i = 0; i < 100; i++)
		free(keep(malloc(4 * MIB)));
}

STEP map_memory(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *start = mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, flags, -1, 0);
	munmap(start + MIB, 14 * MIB);
	keep(mremap(start, MIB, 3 * MIB, MREMAP_MAYMOVE));
	keep(mmap(NULL, 100 * MIB, PROT_NONE, flags, -1, 0));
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
