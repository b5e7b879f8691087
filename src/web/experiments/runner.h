/*
 * One run of an experiment: `tracelight record` as a child, on a terminal of its own. So the target
 * prints each line as it goes, stopping it is Ctrl-C, and it is hung up on if this process dies.
 * One thread at a time may call these.
 */
#pragma once

#include "base/text.h"
#include "web/experiments/experiment.h"
#include "web/experiments/runs.h"

enum runner_state {
	RUNNER_RUNNING,
	RUNNER_STOPPING,
	RUNNER_FINISHED,
};

struct runner_view {
	enum runner_state state;
	int status; /* once finished */
	struct text output;
	uint64_t output_end, output_skipped;
};

struct runner;

/** Makes a place for the trace, under HOME/runs. */
struct error *runner_new(json_object *experiment, struct runner **out);

/**
 * A remote run puts its questions to `prompt_address`. `on_end` is called on another thread, just
 * before the state becomes RUNNER_FINISHED.
 */
struct error *runner_start(struct runner *runner, const char *prompt_address,
			   void (*on_end)(void *context), void *context);

/** Interrupt the target; if that has been done, kill it. Does not wait. */
void runner_stop(struct runner *runner);

/** End it if it runs, and wait for that. The trace stays. */
void runner_free(struct runner *runner);
DEFINE_AUTO(runner_free, struct runner *)

/** The state, and the output from a position on in whole characters. The caller frees that. */
struct runner_view runner_get_view(struct runner *runner, uint64_t output_from);

json_object *runner_experiment(const struct runner *runner);
const struct run *runner_run(const struct runner *runner);
