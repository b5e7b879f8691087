/* 100 writes and 10 sleeps, with a tracepoint before each. */
#include "helpers.h"
#include "provider.h"

#include <fcntl.h>

int main(void)
{
	int fd = open("/dev/null", O_WRONLY);
	for (long n = 0; n < 110; n++) {
		tracepoint(test, number, n % 11 == 10, n);
		if (n % 11 == 10)
			usleep(20000);
		else
			CHECK(write(fd, "", 1) == 1);
	}
	return 0;
}
