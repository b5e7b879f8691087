/*
 * transfer DEPTH FILE COUNT
 *
 * Makes COUNT calls that write and read a cached block of FILE, from a few frames below DEPTH.
 * Prints the nanoseconds that one took: of wall-clock time, then of CPU time.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEPTH_LIMIT 12

static char block[4096];

static double now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static __attribute__((noinline)) long transfer(int fd, long depth)
{
	volatile long frame[8] = { 0 };
	if (depth)
		return transfer(fd, depth - 1) + frame[0];
	return pwrite(fd, block, sizeof(block), 0) + pread(fd, block, sizeof(block), 0);
}

int main(int argc, char **argv)
{
	int fd = argc == 4 ? open(argv[2], O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
	if (fd < 0)
		return 1;
	long depth = strtol(argv[1], NULL, 10), count = strtol(argv[3], NULL, 10);
	double start_ns = now_ns(CLOCK_MONOTONIC), cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long n = 0; n < count / 2; n++)
		if (transfer(fd, depth + n % DEPTH_LIMIT) != 2 * sizeof(block))
			return 1;
	printf("%.3f %.3f\n", (now_ns(CLOCK_MONOTONIC) - start_ns) / count,
	       (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) / count);
	return 0;
}
