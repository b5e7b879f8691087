/* A 10 kHz handler emits while its thread emits and allocates. Prints how many each emitted. */
#include "helpers.h"
#include "provider.h"

#include <signal.h>
#include <sys/time.h>

#define HANDLER_EVENTS 3000
#define LONG_TEXT 100000

static volatile long from_handler;

/* The text is n's letter, repeated to a length that n decides. */
static void emit(int source, long n, char *text, size_t length)
{
	memset(text, 'a' + n % 26, length);
	text[length] = '\0';
	errno = EDOM;
	tracepoint(test, text, 2 * n + source, text);
	CHECK(errno == EDOM);
}

static void on_signal(int signal)
{
	char text[64];
	int saved_errno = errno;
	emit(signal > 0, from_handler, text, from_handler % sizeof(text));
	from_handler++;
	errno = saved_errno;
}

static void *begin_in_handler(void *unused)
{
	raise(SIGALRM);
	return unused;
}

int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	pthread_join(start_thread(begin_in_handler, 0), NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	long n = 0;
	for (; from_handler < HANDLER_EVENTS; n++) {
		size_t length = n % 1000 == 999 ? LONG_TEXT : n % 300;
		char *text = malloc(length + 1);
		emit(0, n, text, length);
		free(text);
		for (volatile int i = 0; i < 5000; i++)
			continue;
	}
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", n, from_handler);
	return 0;
}
