/*
 * Wrappers of the C library's functions that change a thread's name or namespaces, and of vfork. A
 * tracepoint has no time to check for such changes, so these report them. They are weak, so that a
 * program's own come first, and none needs dlsym, so that they work in static programs too.
 */
#include "inprocess/tracer/thread.h"
#include "inprocess/tracer/vfork_wrapper.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WRAPPER __attribute__((weak, visibility("default")))

extern pid_t __vfork(void);

static __attribute__((used)) pid_t (*before_vfork(void))(void)
{
	process_id();
	threads_forget_identity();
	return __vfork;
}

WRAP_VFORK(before_vfork);

WRAPPER int prctl(int option, long second, long third, long fourth, long fifth);

int prctl(int option, long second, long third, long fourth, long fifth)
{
	int result = (int)syscall(SYS_prctl, option, second, third, fourth, fifth);
	if (option == PR_SET_NAME)
		threads_forget_identity();
	return result;
}

static int after_changing_namespaces(long result)
{
	threads_forget_namespaces();
	return (int)result;
}

WRAPPER int unshare(int flags)
{
	return after_changing_namespaces(syscall(SYS_unshare, flags));
}

WRAPPER int setns(int fd, int nstype)
{
	return after_changing_namespaces(syscall(SYS_setns, fd, nstype));
}

/* By raw calls, since this is no cancellation point. */
static int name_other_thread(pthread_t thread, const char *name)
{
	// A thread's clock is made from its id, which the C library gives in no other way.
	clockid_t clock = -1;
	pthread_getcpuclockid(thread, &clock);
	char path[48];
	snprintf(path, sizeof(path), "/proc/self/task/%d/comm", ~(clock >> 3));
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return errno;
	int status = syscall(SYS_write, fd, name, strlen(name)) < 0 ? errno : 0;
	syscall(SYS_close, fd);
	threads_forget_identity();
	return status;
}

WRAPPER int pthread_setname_np(pthread_t thread, const char *name)
{
	if (strlen(name) >= sizeof(this_thread.identity.name))
		return ERANGE;
	if (!pthread_equal(thread, pthread_self()))
		return name_other_thread(thread, name);
	return prctl(PR_SET_NAME, (long)name, 0, 0, 0) < 0 ? errno : 0;
}
