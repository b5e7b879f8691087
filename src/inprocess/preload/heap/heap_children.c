/*
 * The wait family, wrapped. A process that is killed cannot say that its memory is gone, and
 * without the kernel's events nothing else does, so its parent says it.
 */
#include "inprocess/preload/heap/heap.h"
#include "inprocess/preload/heap/heap_provider.h"

#include <sys/wait.h>

static void record_killed(pid_t child)
{
	if (!heap_enter())
		return;
	tracepoint(heap, child_killed, child);
	heap_leave();
}

#define WRAP_WAIT(function, parameters, arguments)      \
	EXPORTED pid_t function parameters              \
	{                                               \
		int own_status = 0;                     \
		status = status ?: &own_status;         \
		pid_t child = NEXT(function) arguments; \
		if (child > 0 && WIFSIGNALED(*status))  \
			record_killed(child);           \
		return child;                           \
	}

WRAP_WAIT(wait, (int *status), (status))
WRAP_WAIT(waitpid, (pid_t pid, int *status, int options), (pid, status, options))
WRAP_WAIT(wait3, (int *status, int options, struct rusage *usage), (status, options, usage))
WRAP_WAIT(wait4, (pid_t pid, int *status, int options, struct rusage *usage),
	  (pid, status, options, usage))

EXPORTED int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options)
{
	siginfo_t own_info = { 0 };
	infop = infop ?: &own_info;
	int result = NEXT(waitid)(idtype, id, infop, options);
	if (result == 0 && (infop->si_code == CLD_KILLED || infop->si_code == CLD_DUMPED))
		record_killed(infop->si_pid);
	return result;
}
