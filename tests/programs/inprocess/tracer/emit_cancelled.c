/* Pauses, and then emits in a thread that has a cancellation pending. */
#include "helpers.h"
#include "provider.h"

static void *emit(void *unused)
{
	pthread_cancel(pthread_self());
	for (long n = 0; n < 10; n++)
		tracepoint(test, number, 0, n);
	return unused;
}

int main(void)
{
	void *result;
	pause_at("ready");
	CHECK(pthread_join(start_thread(emit, 0), &result) == 0 && result != PTHREAD_CANCELED);
	return 0;
}
