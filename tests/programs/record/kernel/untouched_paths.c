/* untouched_paths FILE COUNT: pass the text in FILE to rmdir, from pages not yet faulted in. */
#include "helpers.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);
	for (long n = number(argv[argc - 1]); n > 0; n--) {
		char *path = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
		CHECK(path != MAP_FAILED && rmdir(path) < 0 && munmap(path, 1) == 0);
	}
	return 0;
}
