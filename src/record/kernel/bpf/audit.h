/*
 * The kernel sometimes skips a BPF program without counting that. These checks notice it, so that
 * the trace can report the loss.
 */
#pragma once

#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"

/*
 * A classic tracepoint's program returns this, since 0 would hide the event from perf's other
 * users.
 */
#define PASS_ON 1

static __always_inline void note_audited_run(struct kernel_ring *ring)
{
	if (settings.audits_tracepoints && ring)
		__sync_fetch_and_add(&ring->unaudited_runs, 1);
}

/*
 * The kernel skips a program on a classic tracepoint while another such is running on the CPU, and
 * before Linux 6.7 does not count that. There, this follows it and checks that it ran.
 */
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

/*
 * Some kernels leave out a switch and count nothing. Then the thread that leaves a CPU is not the
 * one that last came to it. An exec can change a thread's id, so its address stands for it.
 */
static __always_inline void count_missed_switch(const struct task_struct *prev,
						bool is_prev_in_scope,
						const struct task_struct *next,
						bool is_next_in_scope)
{
	struct kernel_ring *ring = this_ring();
	if (!ring)
		return;
	if (ring->running_task && ring->running_task != (uint64_t)prev &&
	    (is_prev_in_scope || ring->was_running_in_scope))
		ring->missed_switches++;
	ring->running_task = (uint64_t)next;
	ring->was_running_in_scope = is_next_in_scope;
}
