/* close_all loop|closefrom|close_range: then opens 20 files here, and emits. */
#include "helpers.h"
#include "provider.h"

#include <fcntl.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
	tracepoint(test, number, argc, 0);
	if (strcmp(argv[1], "closefrom") == 0)
		closefrom(0);
	else if (strcmp(argv[1], "close_range") == 0)
		CHECK(syscall(SYS_close_range, 0, ~0U, 0) == 0);
	else
		for (int fd = 0; fd < 4096; fd++)
			close(fd);

	for (int i = 0; i < 20; i++) {
		char name[32];
		snprintf(name, sizeof(name), "file%d", i);
		CHECK(creat(name, 0600) == i);
	}
	for (long n = 1; n < 50000; n++)
		tracepoint(test, number, argc, n);
	return 0;
}
