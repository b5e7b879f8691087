/*
 * Wrappers of the functions that change a process's user or group. The C library has to pass such
 * a change on to every thread, so its own must be found and called. Only a shared library can.
 */
#include "tracer/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

/* Found at load, if no constructor asks before: dlsym takes a lock, and resets dlerror(). */
#define WRAP(function, parameters, arguments)                          \
	static __typeof__(function) *next_##function;                  \
	static __attribute__((constructor)) void find_##function(void) \
	{                                                              \
		next_##function = dlsym(RTLD_NEXT, #function);         \
	}                                                              \
	__attribute__((visibility("default"))) int function parameters \
	{                                                              \
		if (!next_##function)                                  \
			find_##function();                             \
		if (!next_##function)                                  \
			return errno = ENOSYS, -1;                     \
		int result = next_##function arguments;                \
		threads_forget_identity();                             \
		return result;                                         \
	}

WRAP(setuid, (uid_t uid), (uid))
WRAP(seteuid, (uid_t uid), (uid))
WRAP(setreuid, (uid_t ruid, uid_t euid), (ruid, euid))
WRAP(setresuid, (uid_t ruid, uid_t euid, uid_t suid), (ruid, euid, suid))
WRAP(setgid, (gid_t gid), (gid))
WRAP(setegid, (gid_t gid), (gid))
WRAP(setregid, (gid_t rgid, gid_t egid), (rgid, egid))
WRAP(setresgid, (gid_t rgid, gid_t egid, gid_t sgid), (rgid, egid, sgid))
