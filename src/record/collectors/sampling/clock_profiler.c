/*
 * The clock-profiler instrument. It samples through perf events or, where those are denied, with a
 * timer inside the program (inprocess/preload/timer/).
 */
#include "arch/arch.h"
#include "record/collectors/installed.h"
#include "record/collectors/sampling/perf_sampler.h"
#include "record/collectors/sampling/sample_reader.h"

#include <errno.h>

struct profiler {
	struct collector_host *host;
	struct perf_sampler *perf; /* while it runs */
	struct sample_reader *timer;
};

static struct error *check(void)
{
	return ARCH_HAS_PROBES ? NULL
			       : error_new(ERROR_FAILED,
					   "stacks are unwound only on " ARCH_NAMES_WITH_PROBES);
}

static struct error *open_timer(struct profiler *profiler, const struct error *denial)
{
	struct collector_host *host = profiler->host;
	AUTO(sample_reader_close) struct sample_reader *timer = NULL;
	TRY(sample_reader_open(host, SAMPLES_OF_TIMER, host->sampling.period_ns, &timer));
	TRY(preload_helper("timer.so"));
	profiler->timer = TAKE(timer);
	host->warn(
		host,
		"clock-profiler used a timer in each thread, which is coarser, since it could not use perf: %s",
		denial->message);
	return NULL;
}

static struct error *open_profiler(struct collector_host *host, void **state)
{
	AUTO_FREE struct profiler *profiler = NEW(struct profiler);
	profiler->host = host;
	AUTO(error_free)
	struct error *denial = host->pid || host->is_whole_system ? NULL : perf_sampler_check();
	if (denial)
		TRY(open_timer(profiler, denial));
	*state = TAKE(profiler);
	return NULL;
}

static struct error *start(void *state, pid_t pid)
{
	struct profiler *profiler = state;
	if (profiler->timer) {
		sample_reader_start(profiler->timer, pid);
		return NULL;
	}
	struct error *err = perf_sampler_start(profiler->host, pid, &profiler->perf);
	if (!err || (err->os_errno != EACCES && err->os_errno != EPERM && err->os_errno != ENOSYS))
		return err;
	if (!pid)
		return error_wrap(err, "sampling the whole system needs root or CAP_PERFMON");
	if (profiler->host->pid)
		return error_wrap(err, "attaching needs root, or a process of yours and "
				       "kernel.perf_event_paranoid at 2 or less");
	return err;
}

static void poll_profiler(void *state)
{
	struct profiler *profiler = state;
	if (profiler->perf)
		perf_sampler_poll(profiler->perf);
	if (profiler->timer)
		sample_reader_poll(profiler->timer);
}

static void stop(void *state)
{
	struct profiler *profiler = state;
	if (profiler->perf) {
		perf_sampler_stop(profiler->perf);
		perf_sampler_free(TAKE(profiler->perf));
	} else if (!sample_reader_stop(profiler->timer)) {
		profiler->host->warn(profiler->host,
				     "clock-profiler saw nothing: no program loaded "
				     "its timer, which a static, setuid or musl one cannot");
	}
}

static void close_profiler(void *state)
{
	AUTO_FREE struct profiler *profiler = state;
	auto_perf_sampler_free(&profiler->perf);
	auto_sample_reader_close(&profiler->timer);
}

const struct collector clock_profiler_collector = {
	.name = "clock-profiler",
	.check = check,
	.collection = &(const struct collection_operations){ .open = open_profiler,
							     .start = start,
							     .poll = poll_profiler,
							     .stop = stop,
							     .close = close_profiler },
};
