/*
 * Telling an interrupt's work from that of the thread under it. A softirq can be either: a packet
 * sent over loopback is delivered by one that the sender raises and then runs. The preempt count
 * looks the same in both cases, so two programs follow who raised each softirq.
 */
#pragma once

#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"

/** Whether the running thread has no part in what the CPU is doing. False if that is unknown. */
static __always_inline bool is_interrupt_work(void)
{
	uint32_t context = interrupt_context(bpf_get_current_task_btf());
	if (context != SERVING_SOFTIRQ)
		return context;
	const struct kernel_ring *ring = this_ring();
	return ring && !ring->is_softirq_own;
}

SEC("tp_btf/softirq_raise")
int BPF_PROG(follow_softirq_raise, uint32_t vector)
{
	struct kernel_ring *ring = this_ring();
	if (ring && !is_interrupt_work())
		ring->softirq_raisers[vector % SOFTIRQ_LIMIT] = bpf_get_current_task_btf()->pid;
	return 0;
}

/* Softirqs that the kernel has put off are this thread's own work, whoever raised them. */
static __always_inline bool is_ksoftirqd(const struct task_struct *task)
{
	return task->flags & PF_KTHREAD &&
	       *(const uint64_t *)task->comm == *(const uint64_t *)"ksoftirqd";
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(follow_softirq_entry, uint32_t vector)
{
	struct kernel_ring *ring = this_ring();
	if (!ring)
		return 0;
	const struct task_struct *current = bpf_get_current_task_btf();
	int32_t *raiser = &ring->softirq_raisers[vector % SOFTIRQ_LIMIT];
	ring->is_softirq_own = (*raiser && *raiser == current->pid) || is_ksoftirqd(current);
	*raiser = 0;
	return 0;
}
