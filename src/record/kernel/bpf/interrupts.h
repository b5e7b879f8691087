/* The programs that record hardware interrupts and softirqs. */
#pragma once

#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"
#include "record/kernel/events/slots.h"

/*
 * Only the raising of a softirq can happen outside an interrupt, so only it needs the preempt
 * count.
 */
static __always_inline bool interrupt_in_scope(uint32_t class_id)
{
	const struct task_struct *current = bpf_get_current_task_btf();
	return class_id == CLASS_SOFTIRQ_RAISE ? cpu_in_scope(current)
					       : takes_all_interrupts() || in_scope(current);
}

static __always_inline int record_interrupt(uint32_t class_id, int32_t number, int32_t result)
{
	struct claim claim;
	if (interrupt_in_scope(class_id) &&
	    ring_claim(&claim, class_id, sizeof(struct irq_slots))) {
		*(struct irq_slots *)claim.slots = (struct irq_slots){ number, { result } };
		ring_commit(&claim);
	}
	return 0;
}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(irq_handler_entry, int irq, struct irqaction *action)
{
	struct claim claim;
	if (!interrupt_in_scope(CLASS_IRQ_ENTRY) ||
	    !ring_claim(&claim, CLASS_IRQ_ENTRY, sizeof(struct irq_slots) + IRQ_NAME_LIMIT))
		return 0;
	struct irq_slots *slots = claim.slots;
	*slots = (struct irq_slots){ .number = irq, .name_size = IRQ_NAME_LIMIT };
	bpf_probe_read_kernel_str(slots + 1, IRQ_NAME_LIMIT, action->name);
	ring_commit(&claim);
	return 0;
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(irq_handler_exit, int irq, struct irqaction *action, int result)
{
	return record_interrupt(CLASS_IRQ_EXIT, irq, result);
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(softirq_entry, uint32_t vector)
{
	return record_interrupt(CLASS_SOFTIRQ_ENTRY, vector, 0);
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(softirq_exit, uint32_t vector)
{
	return record_interrupt(CLASS_SOFTIRQ_EXIT, vector, 0);
}

SEC("tp_btf/softirq_raise")
int BPF_PROG(softirq_raise, uint32_t vector)
{
	return record_interrupt(CLASS_SOFTIRQ_RAISE, vector, 0);
}
