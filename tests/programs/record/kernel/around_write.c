/* around_write ROUNDS: a tracepoint, a write, a tracepoint. */
#include "helpers.h"
#include "provider.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
	int fd = open("/dev/null", O_WRONLY);
	for (long n = 0, rounds = number(argv[argc - 1]); n < rounds; n++) {
		tracepoint(test, number, 0, n);
		CHECK(write(fd, "", 1) == 1);
		tracepoint(test, number, 1, n);
	}
	return 0;
}
