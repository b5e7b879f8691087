/*
 * watched_exits THREADS: threads end while others look at them in /proc. The last thing that a
 * thread does is to remove its entries there, so it may have to sleep when it is all but gone.
 */
#include "helpers.h"

#include <glob.h>
#include <stdatomic.h>
#include <stdbool.h>

#define AT_ONCE 4

static atomic_bool is_over;

static void look_at(const char *pattern)
{
	glob_t found;
	glob(pattern, GLOB_MARK | GLOB_NOSORT, NULL, &found);
	globfree(&found);
}

static void *end(void *unused)
{
	look_at("/proc/thread-self/*");
	return unused;
}

static void *watch(void *unused)
{
	while (!is_over)
		look_at("/proc/self/task/*/stat");
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t watcher = start_thread(watch, 0), threads[AT_ONCE];
	for (long left = number(argv[argc - 1]); left > 0; left -= AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++)
			threads[i] = start_thread(end, 0);
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
	}
	is_over = true;
	return pthread_join(watcher, NULL);
}
