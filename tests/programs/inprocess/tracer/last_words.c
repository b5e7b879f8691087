/* last_words _exit|abort|kill: eight threads emit one event each, and the last of them dies so. */
#include "helpers.h"
#include "provider.h"

#include <signal.h>
#include <stdatomic.h>

static const char *death;
static atomic_int spoken;

static void *speak(void *source)
{
	tracepoint(test, number, (int)(long)source, 0);
	while (++spoken < 8)
		pause();
	if (strcmp(death, "abort") == 0)
		abort();
	if (strcmp(death, "kill") == 0)
		raise(SIGKILL);
	_exit(0);
}

int main(int argc, char **argv)
{
	death = argv[argc - 1];
	for (long i = 0; i < 8; i++)
		start_thread(speak, i);
	return pause();
}
