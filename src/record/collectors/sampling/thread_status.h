/*
 * Reads from /proc how one thread has spent its time, and what it is doing now. It needs no
 * privilege. Each function returns false once the thread is gone.
 */
#pragma once

#include "record/collectors/collector.h"
#include "trace/instruments/microstate.h"

struct thread_status {
	pid_t tid;			/* as the recorder names it */
	struct collected_origin origin; /* as the thread does */

	/* The scheduler's counts. They lag while the thread runs or waits for a CPU. */
	uint64_t run_ns, wait_ns;

	uint64_t user_ticks, system_ticks;
	bool is_blocked;
	enum microstate blocked_in;
};

bool thread_status_init(struct thread_status *status, pid_t tid);
bool thread_status_read_times(struct thread_status *status);
bool thread_status_read_state(struct thread_status *status);
