/* The programs for kprobes, uprobes and static (USDT) probes. The attach cookie is the class. */
#pragma once

#include "record/kernel/bpf/ring.h"
#include "record/kernel/bpf/scope.h"
#include "record/kernel/events/slots.h"

#include <bpf/usdt.bpf.h>

static __always_inline int record_probe(uint32_t class_id, const struct probe_slots *slots)
{
	const struct task_struct *current = bpf_get_current_task_btf();
	if (cpu_in_scope(current))
		ring_write(class_id, slots, sizeof(*slots));
	return 0;
}

static __always_inline int record_call(struct pt_regs *regs, uint64_t ip)
{
	struct probe_slots slots = {
		.ip = ip,
		.args = { FUNCTION_ARGUMENTS(regs) },
	};
	return record_probe(bpf_get_attach_cookie(regs), &slots);
}

SEC("kprobe")
int kernel_probe(struct pt_regs *regs)
{
	return record_call(regs, KPROBE_ADDRESS(regs));
}

SEC("kretprobe")
int kernel_return(struct pt_regs *regs)
{
	struct probe_slots slots = { .ip = bpf_get_func_ip(regs) };
	slots.parent_ip = PT_REGS_IP(regs);
	slots.result = PT_REGS_RC(regs);
	return record_probe(bpf_get_attach_cookie(regs), &slots);
}

SEC("uprobe")
int user_probe(struct pt_regs *regs)
{
	return record_call(regs, PT_REGS_IP(regs));
}

SEC("usdt")
int static_probe(struct pt_regs *regs)
{
	struct probe_slots slots = { .ip = PT_REGS_IP(regs) };
	for (int i = 0; i < 6; i++)
		bpf_usdt_arg(regs, i, (long *)&slots.args[i]);
	return record_probe(bpf_usdt_cookie(regs), &slots);
}
