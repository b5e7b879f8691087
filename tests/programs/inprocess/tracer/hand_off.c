/* hand_off ROUNDS: two threads take turns, and n counts up through all their events. */
#include "helpers.h"
#include "provider.h"

#include <stdatomic.h>

static atomic_long turn;
static long rounds;

static void *play(void *side)
{
	for (long mine = (long)side; mine < rounds; mine += 2) {
		for (int spins = 0; atomic_load_explicit(&turn, memory_order_acquire) != mine;
		     spins++)
			if (spins > 2000)
				sched_yield();
		tracepoint(test, number, (int)(long)side, mine);
		atomic_store_explicit(&turn, mine + 1, memory_order_release);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	rounds = number(argv[1]);
	pthread_t other = start_thread(play, 1);
	play(0);
	return pthread_join(other, NULL);
}
