/*
 * allocate THREADS CALLS: each thread builds and drops small trees, from stacks 4 to 14 deep.
 * Prints the time for each malloc and its free: on the wall, and in the CPU time of the threads.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 10
#define THREAD_LIMIT 64

struct node {
	struct node *left, *right;
};

static long calls;

static double now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static __attribute__((noinline)) struct node *build(int depth, long *count)
{
	// One size for each stack: heaptrack 1.4 runs out of memory on many.
	struct node *node = malloc(sizeof(*node) * (1 + depth));
	++*count;
	node->left = depth ? build(depth - 1, count) : NULL;
	node->right = depth ? build(depth - 1, count) : NULL;
	return node;
}

static void drop(struct node *node)
{
	if (node->left) {
		drop(node->left);
		drop(node->right);
	}
	free(node);
}

static void *work(void *unused)
{
	for (long count = 0; count < calls;)
		drop(build(DEPTH, &count));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > THREAD_LIMIT)
		return 2;
	calls = strtol(argv[2], NULL, 10);
	double wall_ns = now_ns(CLOCK_MONOTONIC), cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%f %f\n", (now_ns(CLOCK_MONOTONIC) - wall_ns) / calls,
	       (now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / calls / count);
	return 0;
}
