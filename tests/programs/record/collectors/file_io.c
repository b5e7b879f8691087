/* Moves bytes to and from the files `log`, `copy` and argv[1], in the current folder, in each way.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

static char bytes[4096];
static int failures;

static __attribute__((noinline)) void append_entry(int fd, size_t size)
{
	failures += write(fd, bytes, size) < 0;
}

static __attribute__((noinline)) void commit(int fd)
{
	failures += fsync(fd) < 0;
}

static void *fill(void *path)
{
	int fd = open(path, O_CREAT | O_WRONLY | O_TRUNC, 0666);
	struct iovec parts[] = { { bytes, 11 }, { bytes, 22 } };
	failures += writev(fd, parts, 2) < 0;
	failures += pwrite(fd, bytes, 4096, 100) < 0;
	failures += read(fd, bytes, 1) >= 0;
	close(fd);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc != 2 || pthread_create(&thread, NULL, fill, argv[1]) || pthread_join(thread, NULL))
		return 2;
	int log = open("log", O_CREAT | O_RDWR | O_TRUNC, 0666);
	for (size_t size = 1; size <= 100; size++)
		append_entry(log, size);
	commit(log);
	failures += pread(log, bytes, 1000, 50) < 0;

	int copy = open("copy", O_CREAT | O_WRONLY | O_TRUNC, 0666);
	failures += sendfile(copy, log, &(off_t){ 0 }, 700) < 0;
	dup2(copy, log);
	append_entry(log, 7);
	return failures;
}
