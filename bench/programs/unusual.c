/*
 * unusual reload|format|tracef|paths COUNT
 *
 * Does one of these COUNT times: loads and unloads a library, formats a long message with asprintf
 * or with tracef, or looks up a path that is new. Prints the nanoseconds that one took: of
 * wall-clock time, then of CPU time.
 */
#include <dlfcn.h>
#include <lttng/tracef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char text[4000];

static double now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static void act(const char *kind, long n)
{
	char path[64], *message;
	if (strcmp(kind, "reload") == 0) {
		dlclose(dlopen("libz.so.1", RTLD_NOW));
	} else if (strcmp(kind, "tracef") == 0) {
		tracef("%ld %s", n, text);
	} else if (strcmp(kind, "paths") == 0) {
		snprintf(path, sizeof(path), "/proc/absent/%ld", n);
		(void)access(path, F_OK);
	} else if (asprintf(&message, "%ld %s", n, text) >= 0) {
		free(message);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 1;
	long count = strtol(argv[2], NULL, 10);
	memset(text, 'x', sizeof(text) - 1);
	double start_ns = now_ns(CLOCK_MONOTONIC), cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long n = 0; n < count; n++)
		act(argv[1], n);
	printf("%.3f %.3f\n", (now_ns(CLOCK_MONOTONIC) - start_ns) / count,
	       (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) / count);
	return 0;
}
