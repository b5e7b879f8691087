/*
 * plugin_host PLUGIN ROUNDS: loads, calls and unloads it. Prints how many mappings that added and,
 * with a provider of its own, how many events another thread emitted meanwhile.
 */
#include "helpers.h"

#include <dlfcn.h>
#include <stdatomic.h>

static atomic_bool is_done;
static long emitted;

#ifdef WITH_PROVIDER
#include "provider.h"

static void *emit(void *unused)
{
	for (; !is_done; usleep(20))
		tracepoint(test, number, 0, emitted++);
	return unused;
}
#else
static void *emit(void *unused)
{
	return unused;
}
#endif

static int count_mappings(void)
{
	int count = 0;
	FILE *maps = fopen("/proc/self/maps", "r");
	for (int byte; (byte = getc(maps)) != EOF;)
		count += byte == '\n';
	fclose(maps);
	return count;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	pthread_t thread = start_thread(emit, 0);
	int mappings = 0;
	for (long round = 0; round < number(argv[2]); round++) {
		void *plugin = dlopen(argv[1], RTLD_NOW);
		CHECK(plugin);
		((void (*)(long))dlsym(plugin, "plugin_emit"))(round);
		CHECK(dlclose(plugin) == 0);
		CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
		sched_yield();
		mappings = mappings ?: count_mappings();
	}
	is_done = 1;
	pthread_join(thread, NULL);
	printf("%d %ld\n", count_mappings() - mappings, emitted);
	return 0;
}
