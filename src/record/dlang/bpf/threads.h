/* Reads what psinfo_t and lwpsinfo_t tell of a thread, and keeps its CPU time for vtimestamp. */
#pragma once

#include "record/dlang/bpf/files.h"

#define ANCESTOR_LIMIT 1024

/* Of task_struct.policy. */
#define SCHED_FIFO 1
#define SCHED_RR 2
#define SCHED_DEADLINE 6

struct thread_clock {
	uint64_t total_ns; /* up to since_ns */
	uint64_t since_ns;
};

/* Only threads that have read vtimestamp have a clock. The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct thread_clock);
} thread_clocks SEC(".maps");

RUNTIME uint64_t thread_time(struct workspace *work)
{
	if (!work)
		return 0;
	uint64_t now_ns = firing_time(work);
	uint64_t thread = work->thread; // Linux 6.1 takes no key from a function's argument
	const struct thread_clock *clock = bpf_map_lookup_elem(&thread_clocks, &thread);
	// The thread may have been preempted since this firing read the time.
	if (clock)
		return clock->total_ns + (now_ns > clock->since_ns ? now_ns - clock->since_ns : 0);
	// Never 0, which scripts take for unset.
	struct thread_clock first = { .total_ns = 1, .since_ns = now_ns };
	if (bpf_map_update_elem(&thread_clocks, &thread, &first, BPF_ANY))
		count_drop(DROP_VARIABLE);
	return first.total_ns;
}

static __always_inline void switch_clocks(const struct task_struct *from,
					  const struct task_struct *to)
{
	uint64_t now_ns = bpf_ktime_get_ns(), key = key_of(from);
	struct thread_clock *clock = bpf_map_lookup_elem(&thread_clocks, &key);
	if (clock)
		clock->total_ns += now_ns - clock->since_ns;
	if (clock && BPF_CORE_READ(from, __state) & TASK_DEAD)
		bpf_map_delete_elem(&thread_clocks, &key);
	key = key_of(to);
	clock = bpf_map_lookup_elem(&thread_clocks, &key);
	if (clock)
		clock->since_ns = now_ns;
}

static __always_inline enum lwp_state state_of(const struct workspace *work,
					       const struct task_struct *task)
{
	uint32_t bits = BPF_CORE_READ(task, __state);
	if (BPF_CORE_READ(task, exit_state))
		return LWP_ZOMBIE;
	if ((uint64_t)task == work->task && work->is_preempted)
		return LWP_RUN;
	if (bits & (TASK_STOPPED | TASK_TRACED))
		return LWP_STOP;
	if (bits & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE | TASK_PARKED | TASK_RTLOCK_WAIT |
		    TASK_FROZEN))
		return LWP_SLEEP;
	return (uint64_t)task == work->task ? LWP_ONPROC : LWP_RUN;
}

RUNTIME int64_t detail_of(struct workspace *work, uint64_t address, uint32_t detail)
{
	const struct task_struct *task = (const void *)address;
	const struct task_struct___script *more = (const void *)address;
	const struct file *file = (const void *)address;
	uint64_t stack = 0, count = 0;
	if (!work)
		return 0;
	if (detail >= DETAIL_ARGC && detail <= DETAIL_ENVP) {
		stack = BPF_CORE_READ(more, mm, start_stack);
		bpf_probe_read_user(&count, sizeof(count), (const void *)stack);
	}
	switch (detail) {
	case DETAIL_PID:
		return id_for_us((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid));
	case DETAIL_TID:
		return id_for_us((uint64_t)BPF_CORE_READ(task, thread_pid));
	case DETAIL_PPID:
		return id_for_us(
			(uint64_t)BPF_CORE_READ(task, real_parent, group_leader, thread_pid));
	case DETAIL_PGID:
		return id_for_us((uint64_t)BPF_CORE_READ(more, signal, pids[PIDTYPE_PGID]));
	case DETAIL_SID:
		return id_for_us((uint64_t)BPF_CORE_READ(more, signal, pids[PIDTYPE_SID]));
	case DETAIL_UID:
		return BPF_CORE_READ(task, real_cred, uid.val);
	case DETAIL_EUID:
		return BPF_CORE_READ(task, real_cred, euid.val);
	case DETAIL_GID:
		return BPF_CORE_READ(task, real_cred, gid.val);
	case DETAIL_EGID:
		return BPF_CORE_READ(task, real_cred, egid.val);
	case DETAIL_THREAD_COUNT:
		return BPF_CORE_READ(more, signal, nr_threads);
	case DETAIL_ARGC:
		return count;
	case DETAIL_ARGV:
		return stack + sizeof(uint64_t);
	case DETAIL_ENVP:
		return stack + (count + 2) * sizeof(uint64_t);
	case DETAIL_PRIORITY:
		return LEAST_URGENT_PRIO - BPF_CORE_READ(task, prio);
	case DETAIL_NICE:
		return BPF_CORE_READ(task, static_prio) - DEFAULT_PRIO;
	case DETAIL_STATE:
		return state_of(work, task);
	case DETAIL_STATE_LETTER:
		// The letters SRZTIO, by state.
		return 0x4f49545a525300 >> 8 * state_of(work, task) & 0xff;
	case DETAIL_CPU:
		return bpf_core_field_exists(task->thread_info.cpu)
			       ? BPF_CORE_READ(task, thread_info.cpu)
			       : 0;
	case DETAIL_OFFSET:
		return BPF_CORE_READ(file, f_pos);
	default:
		return BPF_CORE_READ(file, f_flags);
	}
}

RUNTIME int task_name(struct workspace *work, struct string *to, uint64_t address)
{
	const struct task_struct *task = (const void *)address;
	if (work && to)
		bpf_probe_read_kernel_str(to, sizeof(task->comm), task->comm);
	return 0;
}

RUNTIME int process_name(struct workspace *work, struct string *to, uint64_t address)
{
	return task_name(
		work, to,
		(uint64_t)BPF_CORE_READ((const struct task_struct *)address, group_leader));
}

static long space_for_nul(uint32_t index, struct scan *scan)
{
	if (!byte_at(scan->other, index))
		put_byte(scan->other, index, ' ');
	return 0;
}

/** Just the name, if the command line is in memory that is not mapped now. */
RUNTIME int task_arguments(struct workspace *work, struct string *to, uint64_t address)
{
	const struct task_struct___script *task = (const void *)address;
	const struct task_struct___script *current = (const void *)bpf_get_current_task();
	const struct mm_struct *memory = BPF_CORE_READ(task, mm);
	uint64_t start = BPF_CORE_READ(memory, arg_start),
		 size = BPF_CORE_READ(memory, arg_end) - start;
	if (!to || !size || memory != BPF_CORE_READ(current, mm))
		return task_name(work, to, address);
	uint32_t limit = constants.strsize < PSARGS_SIZE ? constants.strsize : PSARGS_SIZE;
	uint64_t length = within_string((size < limit ? size : limit) - 1);
	if (bpf_probe_read_user(to, length, (const void *)start))
		return task_name(work, to, address);
	bpf_loop(length, space_for_nul, &(struct scan){ .other = to }, 0);
	to->bytes[length] = '\0';
	return 0;
}

RUNTIME int task_class(struct workspace *work, struct string *to, uint64_t address)
{
	const struct task_struct *task = (const void *)address;
	uint32_t policy = BPF_CORE_READ(MORE_OF(task), policy);
	if (!work || !to)
		return 0;
	if (policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE)
		return PUT_LITERAL(to, "RT");
	return BPF_CORE_READ(task, flags) & PF_KTHREAD ? PUT_LITERAL(to, "SYS")
						       : PUT_LITERAL(to, "TS");
}

struct ancestry {
	struct workspace *work;
	const struct task_struct *task;
	int32_t wanted;
};

static long step_to_ancestor(uint32_t index, struct ancestry *search)
{
	const struct task_struct *task = search->task;
	search->work->cursor = id_for_us((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid)) ==
			       search->wanted;
	search->task = BPF_CORE_READ(task, real_parent);
	return search->work->cursor || search->task == task;
}

RUNTIME int64_t descends_from(struct workspace *work, int32_t pid)
{
	if (!work)
		return false;
	bpf_loop(ANCESTOR_LIMIT, step_to_ancestor,
		 &(struct ancestry){ work, (const void *)work->task, pid }, 0);
	return work->cursor;
}

RUNTIME int send_signal(struct workspace *work, uint32_t signal)
{
	if (work && (work->is_other_thread || bpf_send_signal(signal)))
		return fail(work, FAULT_ILLEGAL_OPERATION, 0);
	return 0;
}
