/* Every event carries the pid and tid that it should be attributed to. */
#include "helpers.h"
#include "provider.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifndef RAW_CLONES
#define RAW_CLONES 1
#endif

static void emit(void)
{
	tracepoint(test, number, getpid(), gettid());
}

static void *emit_many(void *unused)
{
	for (int i = 0; i < 2000; i++) {
		emit();
		sched_yield();
	}
	return unused;
}

int main(void)
{
	pthread_t threads[4];
	emit();
	CHECK(daemon(1, 1) == 0);
	emit();
	for (int i = 0; i < 4; i++)
		threads[i] = start_thread(emit_many, 0);
	for (int i = 0; i < 50; i++) {
		// The raw call runs no fork handlers.
		if ((RAW_CLONES && i % 2 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
			emit();
			_exit(0);
		}
	}
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
