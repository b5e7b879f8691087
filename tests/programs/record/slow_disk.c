/*
 * Preloaded into a recorder. Each block of a direct write leaves a byte in $DIRECT_LOG, and takes
 * 30 ms more. It also stalls until there is a file $DIRECT_LOG.go.
 */
#include <fcntl.h>
#include <stdio.h>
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
		char go[4096];
		snprintf(go, sizeof(go), "%s.go", path);
		do
			usleep(30000);
		while (access(go, F_OK) < 0);
	}
	return syscall(SYS_pwritev, fd, iovec, count, offset, 0);
}
