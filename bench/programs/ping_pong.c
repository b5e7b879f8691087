/*
 * ping_pong ROUNDS
 *
 * Two processes on one CPU pass a byte back and forth. Prints the nanoseconds that a round trip
 * took: of wall-clock time, then of their CPU time together.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static double in_ns(struct timeval time)
{
	return time.tv_sec * 1e9 + time.tv_usec * 1e3;
}

int main(int argc, char **argv)
{
	long rounds = strtol(argv[argc - 1], NULL, 10);
	int there[2], back[2];
	char byte = 0;
	cpu_set_t one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) < 0 || pipe(there) < 0 || pipe(back) < 0)
		return 1;
	if (fork() == 0) {
		for (long n = 0; n < rounds; n++)
			if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
				return 1;
		return 0;
	}

	double start_ns = now_ns(CLOCK_MONOTONIC), cpu_ns = -now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long n = 0; n < rounds; n++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return 1;
	double wall_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
	struct rusage child;
	wait3(NULL, 0, &child);
	cpu_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) + in_ns(child.ru_utime) + in_ns(child.ru_stime);
	printf("%.3f %.3f\n", wall_ns / rounds, cpu_ns / rounds);
	return 0;
}
