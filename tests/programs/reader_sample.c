/* reader_sample COUNT [kinds]: COUNT requests from each of two threads, for real LTTng to record.
 */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "reader_sample.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

static long count;
static bool with_kinds;

static void *emit(void *unused)
{
	static const char *const paths[] = { "/index.html", "/api/v1/users",
					     "/static/css/site.css" };
	static const int16_t shorts[] = { -1, 0, 32767 };
	for (int i = 0; i < count; i++) {
		tracepoint(sample, request, i, paths[i % 3]);
		if (with_kinds)
			tracepoint(sample, kinds, i, paths[i % 3], shorts);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;
	count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	with_kinds = argc > 2;
	if (pthread_create(&other, NULL, emit, NULL) != 0)
		return EXIT_FAILURE;
	emit(NULL);
	return pthread_join(other, NULL);
}
