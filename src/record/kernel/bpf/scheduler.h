/*
 * The programs that record scheduling, and the start and end of threads. An event is in scope if
 * the thread that it is about is.
 */
#pragma once

#include "record/kernel/bpf/audit.h"
#include "record/kernel/bpf/softirq_owner.h"
#include "record/kernel/events/slots.h"

/* What LTTng's readers take for a dead thread. */
#define REPORTED_DEAD 64

/* The kernel's own numbers for preempted, idle, parked and dead threads mislead Trace Compass. */
static __always_inline int64_t reported_state(bool is_preempted, uint32_t state)
{
	if (is_preempted || !state)
		return 0;
	// A thread whose exit_state is set may still sleep, and run again.
	if (state & TASK_DEAD)
		return REPORTED_DEAD;
	if (state & (TASK_STOPPED | TASK_TRACED))
		return state & TASK_TRACED ?: TASK_STOPPED;
	return state & (TASK_INTERRUPTIBLE | TASK_PARKED | TASK_NOLOAD) ? TASK_INTERRUPTIBLE
									: TASK_UNINTERRUPTIBLE;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sched_switch, bool is_preempted, struct task_struct *prev, struct task_struct *next,
	     uint32_t prev_state)
{
	struct claim claim;
	bool is_prev_in_scope = in_scope(prev), is_next_in_scope = in_scope(next);
	count_missed_switch(prev, is_prev_in_scope, next, is_next_in_scope);
	if (!(is_prev_in_scope || is_next_in_scope) ||
	    !ring_claim_busy(&claim, BUSY_SWITCH, prev, CLASS_SWITCH, sizeof(struct switch_slots)))
		return 0;
	struct switch_slots *slots = claim.slots;
	copy_name(slots->prev_comm, prev);
	slots->prev_tid = prev->pid;
	slots->prev_prio = prev->prio - MAX_RT_PRIO;
	slots->prev_state = reported_state(is_preempted, prev_state);
	copy_name(slots->next_comm, next);
	slots->next_tid = next->pid;
	slots->next_prio = next->prio - MAX_RT_PRIO;
	ring_commit(&claim);
	return 0;
}

static __always_inline void commit_thread(const struct claim *claim, const struct task_struct *task,
					  int32_t first_detail, int32_t second_detail)
{
	struct thread_slots *slots = claim->slots;
	copy_name(slots->comm, task);
	slots->tid = task->pid;
	slots->prio = task->prio - MAX_RT_PRIO;
	slots->details[0] = first_detail;
	slots->details[1] = second_detail;
	ring_commit(claim);
}

static __always_inline int record_thread(uint32_t class_id, const struct task_struct *task,
					 int32_t first_detail, int32_t second_detail)
{
	struct claim claim;
	if (in_scope(task) && ring_claim(&claim, class_id, sizeof(struct thread_slots)))
		commit_thread(&claim, task, first_detail, second_detail);
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(sched_waking, struct task_struct *task)
{
	if (!in_scope(task))
		return 0;
	struct claim claim;
	uint32_t class_id = is_interrupt_work() ? CLASS_INTERRUPT_WAKING : CLASS_WAKING;
	if (ring_claim_busy(&claim, BUSY_WAKING, bpf_get_current_task_btf(), class_id,
			    sizeof(struct thread_slots)))
		commit_thread(&claim, task, cpu_of(task), 0);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(sched_wakeup, struct task_struct *task)
{
	return record_thread(CLASS_WAKEUP, task, cpu_of(task), 0);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(sched_wakeup_new, struct task_struct *task)
{
	return record_thread(CLASS_WAKEUP_NEW, task, cpu_of(task), 0);
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(sched_migrate_task, struct task_struct *task, int destination)
{
	return record_thread(CLASS_MIGRATE, task, cpu_of(task), destination);
}

SEC("tp_btf/sched_pi_setprio")
int BPF_PROG(sched_pi_setprio, struct task_struct *task, struct task_struct *donor)
{
	int prio = task->normal_prio;
	if (donor && donor->prio < prio)
		prio = donor->prio;
	return record_thread(CLASS_SET_PRIO, task, prio - MAX_RT_PRIO, 0);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(sched_process_exit, struct task_struct *task)
{
	return record_thread(CLASS_EXIT, task, 0, 0);
}

SEC("tp_btf/sched_process_free")
int BPF_PROG(sched_process_free, struct task_struct *task)
{
	return record_thread(CLASS_FREE, task, 0, 0);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(sched_process_fork, struct task_struct *parent, struct task_struct *child)
{
	const struct pid *pid = child->thread_pid;
	uint32_t levels = pid->level + 1;
	struct claim claim;
	if (!in_scope(parent) ||
	    !ring_claim(&claim, CLASS_FORK, sizeof(struct fork_slots) + levels * sizeof(int32_t)))
		return 0;
	struct fork_slots *slots = claim.slots;
	copy_name(slots->parent_comm, parent);
	slots->parent_tid = parent->pid;
	slots->parent_pid = parent->tgid;
	slots->parent_ns_inum = pid_namespace_of(parent);
	copy_name(slots->child_comm, child);
	slots->child_tid = child->pid;
	slots->child_pid = child->tgid;
	slots->child_ns_inum = pid_namespace_of(child);
	slots->vtids_length = levels;
	slots->vtids_size = levels * sizeof(int32_t);
	int32_t *vtids = (int32_t *)(slots + 1);
	for (uint32_t level = 0; level < PID_LEVEL_LIMIT && level < levels; level++) {
		const struct upid *id = id_at_level(pid, level);
		vtids[level] = BPF_CORE_READ(id, nr);
	}
	ring_commit(&claim);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(sched_process_exec, struct task_struct *task, int old_tid,
	     struct linux_binprm *program)
{
	struct exec_slots *slots = bpf_map_lookup_elem(&scratch, &(uint32_t){ SCRATCH_EXEC });
	if (!slots || !in_scope(task))
		return 0;
	long size = bpf_probe_read_kernel_str(slots + 1, SYSCALL_STRING_LIMIT, program->filename);
	uint32_t length = size > 0 ? (size - 1) & (SYSCALL_STRING_LIMIT - 1) : 0;
	*slots = (struct exec_slots){ length, task->pid, old_tid };
	ring_write(CLASS_EXEC, slots, sizeof(*slots) + length);
	return 0;
}
