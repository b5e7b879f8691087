/* Preloaded: dies in write number DIE_IN to a stream or index, after DIE_AFTER percent of it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
	static long writes;
	char link[32], path[4096] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0 || !strstr(path, "/channel0_") ||
	    ++writes != strtol(getenv("DIE_IN") ?: "0", NULL, 10))
		return syscall(SYS_pwritev, fd, iovec, count, offset, 0);
	size_t n = iovec->iov_len * strtol(getenv("DIE_AFTER") ?: "0", NULL, 10) / 100;
	syscall(SYS_pwrite64, fd, iovec->iov_base, n, offset);
	return raise(SIGKILL);
}
