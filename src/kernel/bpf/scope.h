/* Which processes are traced: the recorder's child from its exec onward, and all its descendants.
 */
#pragma once

#include "kernel/bpf/kernel_types.h"
#include "kernel/shared.h"

/* An enum tracee_state for every process id, so that the test is one load. */
uint8_t tracees[PID_LIMIT];

static __always_inline uint8_t *tracee_state(uint32_t pid)
{
	return &tracees[pid & (PID_LIMIT - 1)];
}

/* The recorder runs this itself: in a container, it does not know the id that the kernel uses. */
SEC("raw_tp")
int meet_recorder(void *context)
{
	*tracee_state(bpf_get_current_pid_tgid() >> 32) = TRACEE_RECORDER;
	return 0;
}

/* Every new process is written down, so a reused id never inherits a stale state. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	uint8_t state = *tracee_state(parent->tgid);
	if (child->tgid != parent->tgid)
		*tracee_state(child->tgid) = state == TRACEE_RECORDER ? TRACEE_UNTIL_EXEC : state;
	return 0;
}
