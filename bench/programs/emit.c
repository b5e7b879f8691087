/*
 * emit integer|mixed|clock|syscall THREADS COUNT [PER_SECOND]
 *
 * Each thread does the thing COUNT times. Prints the nanoseconds that one took in the slowest
 * thread: of wall-clock time, then of that thread's CPU time.
 */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "probes.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <x86intrin.h>

#define THREAD_LIMIT 64
#define PACING_BATCH 1000

static const char *kind;
static long count, per_second;
static pthread_barrier_t all_there;

struct cost {
	double wall_ns, cpu_ns;
};

static double now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Aligned, so that the loop sits the same way in the instruction cache in both builds. */
static __attribute__((noinline, aligned(64))) void emit_integers(long how_many)
{
	for (long n = 0; n < how_many; n++)
		tracepoint(bench, integer, (int)n);
}

static void emit_mixed(long first, long how_many)
{
	for (long n = first; n < first + how_many; n++)
		tracepoint(bench, mixed, (int)n, n * 7, &"a request's path"[n & 1], n * 0.5);
}

/* What no tracepoint can do without: a reading that is later than every load before it. */
static void read_clock(long how_many)
{
	for (long n = 0; n < how_many; n++) {
		_mm_lfence();
		__rdtsc();
	}
}

static void emit_paced(double start_ns)
{
	bool is_mixed = strcmp(kind, "mixed") == 0;
	for (long done = 0; done < count; done += PACING_BATCH) {
		while (now_ns(CLOCK_MONOTONIC) - start_ns < done * 1e9 / per_second)
			continue;
		if (is_mixed)
			emit_mixed(done, PACING_BATCH);
		else
			emit_integers(PACING_BATCH);
	}
}

static void *work(void *cost)
{
	pthread_barrier_wait(&all_there);
	double start_ns = now_ns(CLOCK_MONOTONIC), cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	if (per_second)
		emit_paced(start_ns);
	else if (strcmp(kind, "integer") == 0)
		emit_integers(count);
	else if (strcmp(kind, "mixed") == 0)
		emit_mixed(0, count);
	else if (strcmp(kind, "clock") == 0)
		read_clock(count);
	else
		for (long n = 0; n < count; n++)
			syscall(SYS_getppid);
	*(struct cost *)cost = (struct cost){ now_ns(CLOCK_MONOTONIC) - start_ns,
					      now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns };
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];
	struct cost costs[THREAD_LIMIT], worst = { 0 };
	long thread_count = strtol(argv[2], NULL, 10);
	kind = argv[1];
	count = strtol(argv[3], NULL, 10);
	per_second = argc > 4 ? strtol(argv[4], NULL, 10) : 0;

	pthread_barrier_init(&all_there, NULL, thread_count);
	for (long i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, &costs[i]);
	for (long i = 0; i < thread_count; i++) {
		pthread_join(threads[i], NULL);
		worst.wall_ns = caa_max(worst.wall_ns, costs[i].wall_ns);
		worst.cpu_ns = caa_max(worst.cpu_ns, costs[i].cpu_ns);
	}
	printf("%.3f %.3f\n", worst.wall_ns / count, worst.cpu_ns / count);
	return 0;
}
