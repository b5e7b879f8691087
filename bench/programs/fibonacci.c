/* Nothing but calls, in each thread. Usage: fibonacci THREADS N */
#include <pthread.h>
#include <stdlib.h>

#define THREAD_LIMIT 16

static long number;

static __attribute__((noinline)) long fibonacci(long n) // NOLINT(misc-no-recursion)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void *work(void *result)
{
	*(long *)result = fibonacci(number);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];
	long results[THREAD_LIMIT], count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > THREAD_LIMIT)
		return 2;
	number = strtol(argv[2], NULL, 10);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, &results[i]);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
