/*
 * Threads make calls while a timer's handler interrupts them with more. Prints how often that ran.
 * Usage: many_calls THREADS ROUNDS
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <tracelight/trace.h>

static long rounds, handled;

static void leaf(void)
{
}

static void branch(void)
{
	leaf();
	leaf();
}

static void on_alarm(int number)
{
	(void)number;
	leaf();
	__atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);
}

static void *work(void *unused)
{
	for (long n = 0; n < rounds; n++) {
		branch();
		tracelight_event("test:round", (n, n));
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[16];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > 16)
		return 2;
	rounds = strtol(argv[2], NULL, 10);
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ { .tv_usec = 500 }, { .tv_usec = 500 } }, NULL);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);

	sigset_t alarm;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", handled);
	return 0;
}
