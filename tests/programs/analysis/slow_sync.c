/* Linked with --wrap=fsync, it gives each sync so much to write that no disk is done at once. */
#include "helpers.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
int __real_fsync(int fd);

int __wrap_fsync(int fd)
{
	static char ballast[4 << 20];
	CHECK(pwrite(fd, ballast, sizeof(ballast), 0) == sizeof(ballast));
	return __real_fsync(fd);
}
// NOLINTEND(bugprone-reserved-identifier)
