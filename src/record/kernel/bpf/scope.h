/*
 * Decides which processes are "in scope", that is, traced. They are either a tree (the recorder's
 * child from its exec onward, or a running process that was "adopted" for -p), or all but the
 * recorder. Trackers, as LTTng calls lists of allowed process, user or group ids, narrow either.
 */
#pragma once

#include "record/kernel/bpf/identity.h"

/* An object file that is never given trackers may say so, and is then quicker to load. */
#ifndef HAS_TRACKERS
#define HAS_TRACKERS true
#endif

/* An enum tracee_state for every process id, so that the test is one load. */
uint8_t tracees[PID_LIMIT];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, HAS_TRACKERS ? TRACKED_LIMIT : 1);
	__type(key, struct tracked_key);
	__type(value, uint8_t);
} tracked SEC(".maps");

static __always_inline uint8_t *tracee_state(uint32_t pid)
{
	return &tracees[pid & (PID_LIMIT - 1)];
}

static __always_inline bool tracker_allows(enum kernel_tracker kind, uint32_t id)
{
	return !(control.limited_trackers & 1 << kind) ||
	       bpf_map_lookup_elem(&tracked, &(struct tracked_key){ kind, id });
}

__noinline int trackers_allow(uint32_t pid, uint32_t vpid, uint64_t cred_address)
{
	if (!tracker_allows(BY_PID, pid) || !tracker_allows(BY_VPID, vpid))
		return false;
	if (control.limited_trackers < 1 << BY_UID)
		return true;
	const struct cred *cred = (const void *)cred_address;
	uint32_t uid = BPF_CORE_READ(cred, uid.val), gid = BPF_CORE_READ(cred, gid.val);
	uint64_t user_ns = (uint64_t)BPF_CORE_READ(cred, user_ns);
	return tracker_allows(BY_UID, uid) && tracker_allows(BY_GID, gid) &&
	       tracker_allows(BY_VUID, id_in_namespace(user_ns, false, uid)) &&
	       tracker_allows(BY_VGID, id_in_namespace(user_ns, true, gid));
}

static __always_inline bool is_traced(uint32_t pid)
{
	uint8_t state = *tracee_state(pid);
	return settings.traces_all ? state != TRACEE_RECORDER : state == TRACEE_YES;
}

static __always_inline bool is_chosen(const struct task_struct *task)
{
	if (!is_traced(task->tgid))
		return false;
	return !HAS_TRACKERS || !control.limited_trackers ||
	       trackers_allow(task->tgid, id_within(task->group_leader, task->thread_pid->level),
			      (uint64_t)BPF_CORE_READ(task, real_cred));
}

static __always_inline bool in_scope(const struct task_struct *task)
{
	return is_chosen(task) && control.is_active;
}

/*
 * The preempt count's `interrupt_bits`, which are 0 in a thread's own code.
 *
 * No helper tells this, and the variable has moved between releases. So the loader works out where
 * it lies from another per-CPU variable, which a running task points to if the kernel has
 * CONFIG_FAIR_GROUP_SCHED.
 */
static __always_inline uint32_t interrupt_context(const struct task_struct *current)
{
	uint32_t count = 0;
	if (bpf_core_field_exists(current->se.cfs_rq) && settings.preempt_count.distance)
		bpf_probe_read_kernel(&count, sizeof(count),
				      (const char *)current->se.cfs_rq->rq +
					      settings.preempt_count.distance);
	return count & settings.preempt_count.interrupt_bits;
}

/** When all is traced, an interrupt is in scope even if it lands on the recorder. */
static __always_inline bool takes_all_interrupts(void)
{
	return settings.traces_all && control.is_active && !control.limited_trackers;
}

/** For an event that concerns no thread in particular. */
static __always_inline bool cpu_in_scope(const struct task_struct *current)
{
	return in_scope(current) || (takes_all_interrupts() && interrupt_context(current));
}

/* The recorder runs this itself: in a container, it does not know the id that the kernel uses. */
SEC("raw_tp")
int identify_recorder(void *context)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	*tracee_state(task->tgid) = TRACEE_RECORDER;
	control.recorder_level = task->thread_pid->level;
	identify(&control.recorder, task, IDENTITY_WHOLE);
	return 0;
}

/* Every new process gets a state, so a reused id never inherits a stale one. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	uint8_t state = *tracee_state(parent->tgid);
	// A child whose exit sends no signal is a part of the recorder: see
	// record/recorder/command/signal_monitor.h.
	if (state == TRACEE_RECORDER && child->exit_signal)
		state = control.adopted_pid ? TRACEE_NO : TRACEE_UNTIL_EXEC;
	if (child->tgid != parent->tgid)
		*tracee_state(child->tgid) = state;
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(follow_exec, struct task_struct *task)
{
	uint8_t *state = tracee_state(task->tgid);
	if (*state == TRACEE_UNTIL_EXEC)
		*state = TRACEE_YES;
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(follow_exit, struct task_struct *task)
{
	if (!is_traced(task->tgid))
		return 0;
	struct own_ids ids = own_ids_of(task);
	bpf_map_update_elem(&exiting, &(int32_t){ task->pid }, &ids, BPF_ANY);
	return 0;
}
