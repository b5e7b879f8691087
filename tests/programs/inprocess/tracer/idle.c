/* Prints what a linked provider might have changed about the process. */
#include "helpers.h"
#include "provider.h"

#include <dirent.h>

static int count_entries(const char *path)
{
	int count = -2;
	DIR *entries = opendir(path);
	while (readdir(entries))
		count++;
	closedir(entries);
	return count;
}

int main(void)
{
	int errno_at_start = errno, evaluations = 0;
#ifndef WITHOUT_PROVIDER
	tracepoint(test, number, 0, ++evaluations);
#endif
	printf("errno %d, threads %d, descriptors %d, ", errno_at_start,
	       count_entries("/proc/self/task"), count_entries("/proc/self/fd"));
	printf("unshare %d\nevaluations %d\n", unshare(CLONE_NEWUSER), evaluations);
	return 0;
}
