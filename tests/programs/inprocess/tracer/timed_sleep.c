/* Sleeps 100 ms. Each event carries CLOCK_MONOTONIC as read just before it. */
#include "provider.h"

#include <time.h>

static void emit(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	tracepoint(test, number, 0, now.tv_sec * 1000000000 + now.tv_nsec);
}

int main(void)
{
	for (int i = 0; i < 8; i++) {
		emit();
		if (i == 3)
			usleep(100000);
	}
	return 0;
}
