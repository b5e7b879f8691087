/* A large fixed cache, churn, and a small leak that stays reachable. It ends by SIGKILL. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define STEP static __attribute__((noinline)) void

void *volatile cache[64], *volatile sessions[300], *volatile buffers[7];

STEP fill_cache(void)
{
	for (int i = 0; i < 64; i++)
		cache[i] = malloc(1 << 20);
}

STEP churn(int round)
{
	free(buffers[round % 7]);
	buffers[round % 7] = malloc(1000 + round * 7919 % 50000);
}

STEP remember_session(int round)
{
	sessions[round] = malloc(48);
}

int main(void)
{
	fill_cache();
	for (int round = 0; round < 300; round++) {
		churn(round);
		remember_session(round);
		// So long a life that a wait for a busy CPU makes no plateau in the leak.
		usleep(4000);
	}
	raise(SIGKILL);
}
