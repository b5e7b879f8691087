/* For LD_PRELOAD: a machine whose clocks run 100 ppm fast, and whose date is 5 s ahead. */
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SEC 1000000000LL

static int64_t true_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	syscall(SYS_clock_gettime, clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int64_t ns = true_ns(clock_id);
	if (clock_id == CLOCK_MONOTONIC)
		ns += ns / 10000;
	else if (clock_id == CLOCK_REALTIME)
		ns += true_ns(CLOCK_MONOTONIC) / 10000 + 5 * NS_PER_SEC;
	*tp = (struct timespec){ ns / NS_PER_SEC, ns % NS_PER_SEC };
	return 0;
}
