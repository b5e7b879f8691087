/* Sorts numbers under 20 frames of 1 KiB, so that each sample copies all of 16 KiB. Prints the
 * nanoseconds that it took. Usage: compute ROUNDS */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define COUNT 20000

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void sort(long rounds)
{
	static int numbers[COUNT];
	for (unsigned seed = 1; rounds-- > 0;) {
		for (int i = 0; i < COUNT; i++)
			numbers[i] = (int)((seed = seed * 1664525 + 1013904223) >> 8);
		qsort(numbers, COUNT, sizeof(*numbers), compare);
	}
}

static __attribute__((noinline)) void descend(int depth, long rounds)
{
	char padding[1024];
	if (depth)
		descend(depth - 1, rounds);
	else
		sort(rounds);
	__asm__ volatile("" : : "r"(padding) : "memory");
}

int main(int argc, char **argv)
{
	long start_ns = now_ns();
	descend(20, argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	printf("%ld\n", now_ns() - start_ns);
	return 0;
}
