/*
 * Wrappers of the functions that change a process's user or group. The C library has to pass such
 * a change on to every thread, so its own must be found and called. Only a shared library can.
 */
#include "inprocess/tracer/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

/*
 * dlsym takes a lock and resets dlerror(), so it is asked at load. But only if our wrapper is the
 * one in force: after the C library there is no next, and the failure would be left for dlerror().
 */
#define WRAP(function, parameters, arguments)                                                    \
	static void *next_##function;                                                            \
	static int own_##function parameters                                                     \
	{                                                                                        \
		__typeof__(function) *next = next_##function ?: dlsym(RTLD_NEXT, #function);     \
		if (!next)                                                                       \
			return errno = ENOSYS, -1;                                               \
		int result = next arguments;                                                     \
		threads_forget_identity();                                                       \
		return result;                                                                   \
	}                                                                                        \
	int function parameters __attribute__((visibility("default"), alias("own_" #function))); \
	static __attribute__((constructor)) void find_##function(void)                           \
	{                                                                                        \
		if (dlsym(RTLD_DEFAULT, #function) == (void *)own_##function)                    \
			next_##function = dlsym(RTLD_NEXT, #function);                           \
	}

WRAP(setuid, (uid_t uid), (uid))
WRAP(seteuid, (uid_t uid), (uid))
WRAP(setreuid, (uid_t ruid, uid_t euid), (ruid, euid))
WRAP(setresuid, (uid_t ruid, uid_t euid, uid_t suid), (ruid, euid, suid))
WRAP(setgid, (gid_t gid), (gid))
WRAP(setegid, (gid_t gid), (gid))
WRAP(setregid, (gid_t rgid, gid_t egid), (rgid, egid))
WRAP(setresgid, (gid_t rgid, gid_t egid, gid_t sgid), (rgid, egid, sgid))
