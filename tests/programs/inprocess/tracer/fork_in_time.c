/* Emits, forks into a time namespace that is 5,000 s ahead, emits there, and emits again. */
#include "helpers.h"
#include "provider.h"

#include <sys/wait.h>

int main(void)
{
	tracepoint(test, number, 0, 0);
	CHECK(unshare(CLONE_NEWTIME) == 0);
	FILE *offsets = fopen("/proc/self/timens_offsets", "w");
	CHECK(offsets && fputs("monotonic 5000 123\n", offsets) >= 0 && fclose(offsets) == 0);
	if (fork() == 0) {
		usleep(20000);
		tracepoint(test, number, 0, 1);
		usleep(20000);
		_exit(0);
	}
	CHECK(wait(NULL) > 0);
	tracepoint(test, number, 0, 2);
	return 0;
}
