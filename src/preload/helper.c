/* The life of a program, as a helper sees it: exec, fork, dlclose and exit. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "preload/helper_provider.h"

#include "preload/helper.h"
#include "preload/places.h"
#include "preload/unwind.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* The child of vfork has another, and shares all else with its parent. */
static pid_t started_pid;

static void announce(void)
{
	started_pid = getpid();
	tracepoint(HELPER, start, program_path());
}

void helper_start(void)
{
	if (started_pid)
		return;
	BIND_EARLY(HELPER, start);
	BIND_EARLY(HELPER, handover);
	announce();
}

void helper_hand_over(const void *message, size_t size)
{
	tracepoint(HELPER, handover, message, size);
}

static void end(bool is_orderly)
{
	if (getpid() != started_pid)
		return;
	helper_will_end(is_orderly);
	tracepoint(HELPER, end);
}

static void on_orderly_exit(int status, void *unused)
{
	(void)status, (void)unused;
	end(true);
}

static __attribute__((constructor)) void load(void)
{
	helper_find_next();
	helper_start();
	pthread_atfork(NULL, NULL, announce);
	// Registered before main, and for no library, it runs after every destructor.
	on_exit(on_orderly_exit, NULL);
}

EXPORTED void _exit(int status)
{
	end(false);
	NEXT(_exit)(status);
	__builtin_unreachable();
}

EXPORTED __typeof__(_Exit) _Exit __attribute__((alias("_exit")));

/* Another library may come to the same address. */
EXPORTED int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	unwind_forget();
	return result;
}
