/* Finding how far this process's time namespace has moved CLOCK_MONOTONIC. */
#include "base/os/clock.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

int64_t time_namespace_offset_ns;

static int64_t wall_gap_at_fork_ns;

/* Coarse clocks change together, so the gap is exact. No namespace moves the wall clock. */
static int64_t wall_gap_ns(void)
{
	for (int tries = 1;; tries++) {
		int64_t before_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
		int64_t wall_ns = clock_ns(CLOCK_REALTIME_COARSE);
		if (before_ns == clock_ns(CLOCK_MONOTONIC_COARSE) || tries == 4)
			return wall_ns - before_ns;
	}
}

static void before_fork(void)
{
	__atomic_store_n(&wall_gap_at_fork_ns, wall_gap_ns(), __ATOMIC_RELAXED);
}

/* A child may be born into another namespace, and into a sandbox in which it cannot ask /proc. */
static void in_child(void)
{
	time_namespace_offset_ns += wall_gap_at_fork_ns - wall_gap_ns();
}

/* What /proc gives is for the children, who after unshare() are in another namespace. */
static bool shares_namespace_with_children(void)
{
	struct stat own, theirs;
	return stat("/proc/self/ns/time", &own) < 0 ||
	       stat("/proc/self/ns/time_for_children", &theirs) < 0 || own.st_ino == theirs.st_ino;
}

static int64_t read_offset_ns(void)
{
	char text[128] = "", *rest;
	AUTO_CLOSE int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return 0;
	// The first line is the monotonic clock's name, seconds and nanoseconds.
	int64_t offset_ns = strtoll(text + strcspn(text, " "), &rest, 10) * (int64_t)NS_PER_SEC;
	offset_ns += strtoll(rest, NULL, 10);
	return offset_ns && shares_namespace_with_children() ? offset_ns : 0;
}

__attribute__((constructor)) void time_namespace_follow(void)
{
	static bool is_following;
	if (is_following)
		return;
	is_following = true;
	int saved_errno = errno;
	time_namespace_offset_ns = read_offset_ns();
	pthread_atfork(before_fork, NULL, in_child);
	errno = saved_errno;
}
