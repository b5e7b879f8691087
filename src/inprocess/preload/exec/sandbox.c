#include "inprocess/preload/exec/sandbox.h"

#include "inprocess/preload/exec/seccomp_filter.h"

#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static bool is_forbidden[SANDBOX_CALL_LIMIT], are_ticks_forbidden;
static struct sandbox_log *sandboxes;

bool sandbox_allows(long number)
{
	return !__atomic_load_n(&is_forbidden[number], __ATOMIC_RELAXED);
}

bool sandbox_allows_ticks(void)
{
	return !__atomic_load_n(&are_ticks_forbidden, __ATOMIC_RELAXED);
}

static void forbid(bool *is_thing_forbidden)
{
	__atomic_store_n(is_thing_forbidden, true, __ATOMIC_RELAXED);
}

static void forbid_call(int number)
{
	forbid(&is_forbidden[number]);
	if (sandboxes) {
		forbid(&sandboxes->is_forbidden[number]);
		forbid(&sandboxes->has_any);
	}
}

/* The log does not say which filters are this process's, so it obeys them all. */
void sandbox_join(struct sandbox_log *log)
{
	sandboxes = log;
	if (!__atomic_load_n(&log->has_any, __ATOMIC_RELAXED))
		return;
	int count = seccomp_filter_count();
	if (count >= 0 && count == log->recorder_filter_count)
		return;
	for (int number = 0; number < SANDBOX_CALL_LIMIT; number++)
		if (__atomic_load_n(&log->is_forbidden[number], __ATOMIC_RELAXED))
			forbid(&is_forbidden[number]);
}

static void note_strict_mode(void)
{
	for (int number = 0; number < SANDBOX_CALL_LIMIT; number++)
		if (number != SYS_rt_sigreturn)
			forbid_call(number);
	forbid(&are_ticks_forbidden);
}

/* Libraries pass NULL to learn what the kernel supports. */
static void note_filter(const struct sock_fprog *filter)
{
	for (int number = 0; filter && filter->filter && number < SANDBOX_CALL_LIMIT; number++)
		if (!seccomp_filter_allows(filter, number))
			forbid_call(number);
}

void sandbox_note_call(long number, long first, long second, long third)
{
	bool is_prctl = number == SYS_prctl, is_seccomp = number == SYS_seccomp;
	int option = (int)first, mode = (int)second;
	if ((is_prctl && option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT) ||
	    (is_seccomp && option == SECCOMP_SET_MODE_STRICT && !mode))
		note_strict_mode();
	else if ((is_prctl && option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER) ||
		 (is_seccomp && option == SECCOMP_SET_MODE_FILTER))
		note_filter((const struct sock_fprog *)third);
	else if (is_prctl && option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
		forbid(&are_ticks_forbidden);
}
