/* Changes who it is in each way that needs no fork, and emits what it should be taken for. */
#include "helpers.h"
#include "provider.h"

#include <sys/prctl.h>
#include <sys/wait.h>

static pthread_barrier_t step;

static void emit(const char *name)
{
	tracepoint(test, text, (long)getpid() << 32 | gettid(), name);
}

static void emit_in_vfork_child(const char *name)
{
	// NOLINTBEGIN(clang-analyzer-*fork): this is what is tested
	if (vfork() == 0) {
		emit(name);
		emit(name);
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-*fork)
	CHECK(wait(NULL) > 0);
}

static void *work(void *unused)
{
	emit_in_vfork_child("who");
	emit("who");
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	emit("by-another");
	return unused;
}

int main(void)
{
	pthread_barrier_init(&step, NULL, 2);
	pthread_t worker = start_thread(work, 0);
	pthread_barrier_wait(&step);
	CHECK(pthread_setname_np(worker, "longer-than-15-bytes") == ERANGE);
	CHECK(pthread_setname_np(worker, "by-another") == 0);
	pthread_barrier_wait(&step);
	pthread_join(worker, NULL);

	emit("who");
	emit_in_vfork_child("who");
	emit("who");
	CHECK(pthread_setname_np(pthread_self(), "by-itself") == 0);
	emit("by-itself");
	CHECK(prctl(PR_SET_NAME, "by-prctl") == 0);
	emit("by-prctl");
	CHECK(prctl(-1) == -1 && errno == EINVAL);
	return 0;
}
