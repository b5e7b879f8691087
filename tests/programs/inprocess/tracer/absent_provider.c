/* absent_provider PROVIDER...: emits 0, loads each and emits, then unloads each and emits. */
#define TRACEPOINT_DEFINE
#define TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "helpers.h"
#include "provider.h"

#include <stdatomic.h>

static atomic_bool is_done;

static void *emit(void *unused)
{
	while (!is_done)
		tracepoint(test, text, 0, "while the provider comes and goes");
	return unused;
}

static void churn(const char *path)
{
	pthread_t thread = start_thread(emit, 0);
	for (int round = 0; round < 200; round++) {
		void *provider = dlopen(path, RTLD_NOW);
		tracepoint(test, number, 0, round);
		CHECK(provider && dlclose(provider) == 0);
	}
	is_done = 1;
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	if (getenv("CHURN")) {
		churn(argv[1]);
		return 0;
	}
	void *providers[8] = { 0 };
	long n = 0;
	do_tracepoint(test, number, 0, n);
	for (int i = 1; i < argc; i++) {
		CHECK((providers[i] = dlopen(argv[i], RTLD_NOW)));
		n++;
		tracepoint(test, number, 0, n);
	}
	for (int i = 1; i < argc; i++) {
		CHECK(dlclose(providers[i]) == 0);
		n++;
		tracepoint(test, number, 0, n);
	}
	return 0;
}
