/* Preloaded into a recorder: each direct write takes 30 ms more, and leaves a byte in $DIRECT_LOG.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	const char *path = getenv("DIRECT_LOG");
	if (path && fcntl(fd, F_GETFL) & O_DIRECT) {
		int log = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
		if (write(log, ".", 1) != 1)
			abort();
		close(log);
		usleep(30000);
	}
	return syscall(SYS_pwrite64, fd, buf, n, offset);
}
