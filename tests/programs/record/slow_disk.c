/* Preloaded into a recorder: each block of a direct write takes 30 ms more, and leaves a byte in
 * $DIRECT_LOG.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
	const char *path = getenv("DIRECT_LOG");
	for (int i = 0; path && fcntl(fd, F_GETFL) & O_DIRECT && i < count; i++) {
		int log = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
		if (write(log, ".", 1) != 1)
			abort();
		close(log);
		usleep(30000);
	}
	return syscall(SYS_pwritev, fd, iovec, count, offset, 0);
}
