/*
 * mid_event die|stop CHILDREN: each child emits 100 events, then faults while its next is being
 * copied, and dies or stops there. The parent emits before, between and after.
 */
#include "helpers.h"
#include "provider.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void stop(int signal)
{
	(void)signal;
	raise(SIGSTOP);
}

static void fault_mid_event(int source)
{
	char *half_there = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(half_there + 4096, 4096, PROT_NONE);
	for (long n = 0; n < 100; n++)
		tracepoint(test, number, source, n);
	tracepoint(test, bytes, half_there, 8192);
	_exit(1);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	bool stops = strcmp(argv[1], "stop") == 0;
	if (stops)
		signal(SIGSEGV, stop);
	long n = 0;
	for (int source = 1; source <= number(argv[2]); source++) {
		pid_t child = fork();
		if (child == 0)
			fault_mid_event(source);
		int status;
		CHECK(waitpid(child, &status, WUNTRACED) == child);
		CHECK(stops ? WIFSTOPPED(status) : WTERMSIG(status) == SIGSEGV);
		for (long end = n + 100; n < end; n++)
			tracepoint(test, number, 0, n);
		usleep(10000);
	}
	pause_at("done");
	return 0;
}
