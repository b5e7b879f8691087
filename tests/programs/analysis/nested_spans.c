/* THREADS threads each run ROUNDS rounds of an outer span around two inner ones. */
#include <pthread.h>
#include <stdlib.h>
#include <tracelight/trace.h>

static long rounds;

static void *work(void *unused)
{
	for (long round = 0; round < rounds; round++) {
		tracelight_event("app:outer_begin", (round, round));
		for (int i = 0; i < 2; i++) {
			tracelight_span("app:inner");
		}
		tracelight_event("app:outer_end", (round, round));
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[256];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > 256)
		return 2;
	rounds = strtol(argv[2], NULL, 10);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL) != 0)
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
