/* What /proc tells of one thread, with no privilege. Each function fails once the thread is gone.
 */
#pragma once

#include "record/collectors/collector.h"
#include "trace/instruments/microstate.h"

struct thread_probe {
	pid_t tid;			/* as the recorder names it */
	struct collected_origin origin; /* as the thread does */

	/* The scheduler's counts. They lag while the thread runs or waits for a CPU. */
	uint64_t run_ns, wait_ns;

	uint64_t user_ticks, system_ticks;
	bool is_blocked;
	enum microstate blocked_in;
};

/* Set `tid` first. */
bool thread_probe_identify(struct thread_probe *probe);
bool thread_probe_read_times(struct thread_probe *probe);
bool thread_probe_read_state(struct thread_probe *probe);
