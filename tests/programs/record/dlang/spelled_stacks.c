/*
 * Threads make calls of tuxcall whose stacks spell their first argument, in frames named `zero` and
 * `one`. The second argument is how often that call has been made before. With an argument, the
 * parent is stopped for a part of the run.
 */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BITS 24
#define THREADS 3
#define NUMBERS 300
#define REPEATS 3

static void zero(long number, int bit, long repeat);
static void one(long number, int bit, long repeat);

static inline __attribute__((always_inline)) void spell(long number, int bit, long repeat)
{
	volatile char room[150];
	room[0] = 0;
	if (bit == BITS)
		syscall(SYS_tuxcall, number, repeat);
	else
		(number >> bit & 1 ? one : zero)(number, bit + 1, repeat + room[0]);
}

static void zero(long number, int bit, long repeat)
{
	spell(number, bit, repeat);
}

static void one(long number, int bit, long repeat)
{
	spell(number, bit, repeat);
}

static void *work(void *thread)
{
	for (long i = 0; i < NUMBERS; i++)
		for (long repeat = 0; repeat < REPEATS; repeat++)
			spell(((long)thread * NUMBERS + i) * 2654435761 % (1 << BITS), 0, repeat);
	return NULL;
}

int main(int argc, char **argv)
{
	(void)argv;
	bool stops_parent = argc > 1;
	pthread_t threads[THREADS];
	if (stops_parent)
		kill(getppid(), SIGSTOP);
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
	for (long i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	// The same stack, from when it is dropped until there is room for it.
	for (int i = 0; stops_parent && i < 2000; i++) {
		if (i == 1000)
			kill(getppid(), SIGCONT);
		spell(1, 0, 1);
		usleep(i < 1000 ? 0 : 200);
	}
	return 0;
}
