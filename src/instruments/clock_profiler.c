#include "instruments/perf_sampler.h"

struct profiler {
	struct collector_host *host;
	struct perf_sampler *perf;
};

static struct error *open_profiler(struct collector_host *host, void **state)
{
	struct profiler *profiler = *state = NEW(struct profiler);
	profiler->host = host;
	return NULL;
}

static struct error *start(void *state, pid_t pid)
{
	struct profiler *profiler = state;
	return perf_sampler_start(profiler->host, pid, &profiler->perf);
}

static void poll_profiler(void *state)
{
	struct profiler *profiler = state;
	if (profiler->perf)
		perf_sampler_poll(profiler->perf);
}

static void stop(void *state)
{
	struct profiler *profiler = state;
	perf_sampler_stop(profiler->perf);
	perf_sampler_free(TAKE(profiler->perf));
}

static void close_profiler(void *state)
{
	AUTO_FREE struct profiler *profiler = state;
	auto_perf_sampler_free(&profiler->perf);
}

static const struct collection_operations collection = {
	.open = open_profiler,
	.start = start,
	.poll = poll_profiler,
	.stop = stop,
	.close = close_profiler,
};

const struct collector clock_profiler_collector = {
	.name = "clock-profiler",
	.check = perf_sampler_check,
	.collection = &collection,
};
