/* count THREADS EVENTS [pause]: each thread emits numbered events. */
#include "helpers.h"
#include "provider.h"

static long event_count;
static pthread_barrier_t all_there;

static void *emit(void *source)
{
	pthread_barrier_wait(&all_there);
	for (long n = 0; n < event_count; n++)
		tracepoint(test, number, (int)(long)source, n);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[5000];
	long thread_count = number(argv[1]);
	event_count = number(argv[2]);
	if (argc > 3)
		pause_at("ready");
	pthread_barrier_init(&all_there, NULL, thread_count);
	for (long i = 0; i < thread_count; i++)
		threads[i] = start_thread(emit, i);
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	if (argc > 3)
		pause_at("done");
	return 0;
}
