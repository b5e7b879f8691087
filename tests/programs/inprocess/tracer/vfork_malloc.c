/* Allocates 1001 bytes, then 1002 in a child of vfork, then 1003, and prints the two pids. */
#include "helpers.h"

#include <sys/wait.h>

static void allocate(size_t size)
{
	void *volatile block = malloc(size);
	free(block);
}

int main(void)
{
	allocate(1001);
	// NOLINTBEGIN(clang-analyzer-*fork): this is what is tested
	if (vfork() == 0) {
		allocate(1002);
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-*fork)
	allocate(1003);
	printf("%d %d\n", getpid(), wait(NULL));
	return 0;
}
