/*
 * interrupted_calls COUNT: makes numbered calls, while a timer keeps waking another thread on the
 * same CPU. So interrupts write records in the middle of those of the calls.
 */
#include "helpers.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

static void *doze(void *unused)
{
	prctl(PR_SET_TIMERSLACK, 1);
	while (usleep(20) == 0)
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	cpu_set_t one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
	start_thread(doze, 0);
	for (long n = 0, count = number(argv[1]); n < count; n++)
		CHECK(syscall(SYS_pread64, -1, n, n + 1, n + 2) < 0);
	return 0;
}
