/*
 * Under a helper, the tracer library is loaded after the C library, so its own wrappers are not
 * called. These tell it of a thread's new name and of a vfork instead.
 */
#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/tracer/vfork_wrapper.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <tracelight/detail/abi.h>
#include <unistd.h>

void helper_before_call(long number, long first, long second)
{
	(void)second;
	if (number == SYS_prctl && (int)first == PR_SET_NAME)
		tracelight_abi_identity_changed();
}

static __attribute__((used)) pid_t (*before_vfork(void))(void)
{
	tracelight_abi_identity_changed();
	return NEXT(vfork);
}

WRAP_VFORK(before_vfork);

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	int failure = NEXT(pthread_setname_np)(thread, name);
	tracelight_abi_identity_changed();
	return failure;
}
