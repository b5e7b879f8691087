/* Records page faults through perf's software events, since no tracepoint marks a fault's end. */
#pragma once

#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"
#include "record/kernel/events/slots.h"

/*
 * The kernel skips this program, without counting, on a CPU where a task was preempted inside a BPF
 * map operation. Perf's own count of the faults shows the gap. Nothing says whose those faults
 * were, so they count as ours if the fault before or after them is.
 */
static __always_inline void count_skipped_faults(void *context, uint64_t kind, bool is_in_scope)
{
	struct kernel_ring *ring = this_ring();
	struct bpf_perf_event_value now;
	barrier_var(kind);
	if (!ring || kind > CLASS_MAJOR_FAULT - CLASS_PAGE_FAULT ||
	    bpf_perf_prog_read_value(context, &now, sizeof(now)))
		return;
	uint64_t expected = ring->fault_counts[kind] + 1;
	if (now.counter > expected && (is_in_scope || ring->was_fault_in_scope)) {
		__sync_fetch_and_add(&ring->ring.lost, now.counter - expected - 1);
		ring_lose(ring);
	}
	ring->fault_counts[kind] = now.counter;
	ring->was_fault_in_scope = is_in_scope;
}

/* The cookie is the class. */
SEC("perf_event")
int page_fault(void *context)
{
	uint32_t class_id = bpf_get_attach_cookie(context);
	bool is_in_scope = in_scope(bpf_get_current_task_btf());
	count_skipped_faults(context, class_id - CLASS_PAGE_FAULT, is_in_scope);
	struct claim claim;
	if (is_in_scope && ring_claim(&claim, class_id, 0))
		ring_commit(&claim);
	return 0;
}
