/* A helper's copy of the tracer comes after the C library, so it cannot see a renaming or a vfork
 * itself. */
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
