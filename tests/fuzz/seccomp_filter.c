/* A filter that a program is about to install, which the kernel has yet to check. */
#include "inprocess/preload/exec/seccomp_filter.c" // NOLINT(bugprone-suspicious-include): helpers are in no library

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sock_fprog filter = { size / sizeof(*filter.filter),
				     memcpy(malloc(size), data, size) };
	seccomp_filter_allows(&filter, (int)size);
	free(filter.filter);
	return 0;
}
