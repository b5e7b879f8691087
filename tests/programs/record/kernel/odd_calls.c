/* odd_calls FILE_WITH_A_PATH FIFO: system calls whose arguments are hard to get at. */
#include "helpers.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The file's contents, in a page that this process has never touched. */
static const char *untouched(const char *path)
{
	return mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
}

static void ignore(int signal)
{
	(void)signal;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	CHECK(symlink(untouched(argv[1]), "link") == 0);
	CHECK(rmdir((const char *)8) < 0);
	if (fork() == 0)
		execve(untouched(argv[1]), argv + 2, NULL);
	wait(NULL);

	// This call is still blocked when the recorder stops waiting for it.
	if (fork() == 0)
		_exit(syscall(SYS_open, untouched(argv[2]), O_RDONLY, 0) < 0);
	usleep(300000);
	CHECK(open("fifo", O_WRONLY) >= 0);
	wait(NULL);

	int ends[2];
	CHECK(pipe2(ends, 0) == 0);
	printf("%d %d\n", ends[0], ends[1]);
	// Not sockets, so nothing is contacted.
	struct sockaddr_in v4 = { AF_INET, htons(8080), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct sockaddr_in6 v6 = { AF_INET6, htons(443), 0, IN6ADDR_LOOPBACK_INIT, 0 };
	CHECK(connect(-1, (struct sockaddr *)&v4, sizeof(v4)) < 0);
	CHECK(connect(-1, (struct sockaddr *)&v6, sizeof(v6)) < 0);

	signal(SIGUSR1, ignore);
	raise(SIGUSR1);
	CHECK(syscall(9999, 1L, 2L, 3L, 4L, 5L, 6L) < 0);
	return 0;
}
