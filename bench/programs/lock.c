/* lock COUNT: take and release a mutex that nobody else wants. Prints the time for each, twice. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *work(void *count)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	for (long i = 0; i < *(long *)count; i++) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	// With one thread, the C library leaves the atomic instructions out.
	pthread_t thread;
	long count = strtol(argv[argc - 1], NULL, 10);
	pthread_create(&thread, NULL, work, &count);
	pthread_join(thread, NULL);
	double each_ns = 1e9 * clock() / CLOCKS_PER_SEC / count;
	printf("%f %f\n", each_ns, each_ns);
	return 0;
}
