/*
 * The scheduling report says where each thread's time went, how long it waited for a CPU once
 * woken, and who woke it.
 */
#pragma once

#include "analysis/reports/report_scope.h"
#include "analysis/reports/sleep_stacks.h"
#include "base/distribution.h"
#include "base/id_map.h"

enum {
	/* For each thread. Further wakers and causes are summed in one with no name. */
	MAX_WAKERS = 256,
	MAX_SLEEP_CAUSES = 256,
};

struct wake_count {
	struct waker waker;
	uint64_t count;
};

struct sleep_cause {
	const char *call; /* NULL if the trace shows no system call */
	char *file;	  /* may be NULL */
	uint64_t count, total_ns;
};

enum microstate_origin {
	MICROSTATES_UNKNOWN,
	MICROSTATES_SAMPLED,
	MICROSTATES_EXACT,
};

struct sched_row {
	struct thread_label thread;
	uint64_t serial;
	uint64_t time_ns[STATE_DEAD];		  /* by state */
	uint64_t missed_switches;		  /* in the whole trace */
	uint64_t runs;				  /* times that it was on a CPU */
	enum microstate_origin microstate_origin; /* once finished: the best that the trace has */
	uint64_t microstate_ns[MICROSTATE_COUNT], sampled_ns[MICROSTATE_COUNT];
	struct distribution wake_latency;
	VECTOR(struct wake_count) wakers;  /* once finished: the most frequent first */
	VECTOR(struct sleep_cause) sleeps; /* once finished: the longest first */
	struct sleep_stacks sleep_stacks;
};

/** Set `scope` and zero the rest. The rows must not outlive the model. */
struct sched_report {
	const struct report_scope *scope;
	bool has_switches; /* without them, the rows are from instruments alone */
	bool has_samples, has_page_faults;
	uint64_t bystanders;		  /* left out: see thread_is_bystander() */
	VECTOR(struct sched_row *) rows;  /* once finished: the longest running first */
	struct sleep_stacks sleep_stacks; /* once finished: those of all the rows */
	struct id_map live_rows;	  /* by serial */
};

static inline uint64_t microstates_total(const uint64_t time_ns[MICROSTATE_COUNT])
{
	uint64_t total_ns = 0;
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		total_ns += time_ns[state];
	return total_ns;
}

struct model_observer sched_report_observer(struct sched_report *report);

/** Call it after the last fact. */
void sched_report_finish(struct sched_report *report);
void sched_report_fini(struct sched_report *report);
