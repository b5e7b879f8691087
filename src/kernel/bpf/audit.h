/*
 * The kernel skips a program on a classic tracepoint while another such is running on the CPU, and
 * before Linux 6.7 does not count that. There, a second program follows it and checks that it ran.
 */
#pragma once

#include "kernel/bpf/ring.h"
#include "kernel/bpf/scope.h"

/* What such a program returns: 0 would hide the event from perf's other users. */
#define PASS_ON 1

static __always_inline void note_audited_run(struct kernel_ring *ring)
{
	if (settings.audits_tracepoints && ring)
		__sync_fetch_and_add(&ring->unaudited_runs, 1);
}

SEC("raw_tp")
int audit_tracepoint(void *context)
{
	struct kernel_ring *ring = cpu_in_scope(bpf_get_current_task_btf()) ? this_ring() : NULL;
	if (ring && ring->unaudited_runs)
		__sync_fetch_and_add(&ring->unaudited_runs, -1);
	else if (ring)
		ring_lose(ring);
	return 0;
}
