/* real_time [POINT]: locks its memory, perhaps pauses, and emits. */
#include "helpers.h"
#include "provider.h"

#include <sys/mman.h>

int main(int argc, char **argv)
{
#ifdef CHANGES_USER
	CHECK(setuid(65534) == 0);
#endif
	CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	if (argc > 1)
		pause_at(argv[1]);
	for (long n = 0; n < 1000; n++)
		tracepoint(test, number, 0, n);
	char *work = malloc(1 << 20);
	CHECK(work != NULL);
	puts("locked");
	free(work);
	return 0;
}
