/*
 * Has a BPF program for each enum hook. Its section is named "d.TYPE", which makes libbpf call our
 * loader before it loads the program, followed by the name of its raw tracepoint if it has one.
 */
#pragma once

#include "record/dlang/bpf/firing.h"
#include "record/dlang/bpf/sites.h"
#include "record/dlang/bpf/wakeup_audit.h"
#include "record/kernel/bpf/audit.h"
#include "record/kernel/bpf/unseen_io.h"

#include <linux/errno.h>
#include <linux/mman.h>

#define WATCHED_PROCESS_LIMIT 4096
#define EXITS_REMEMBERED 256
#define LAST_ERRNO 4095
#define SIGSTOP 19
#define SIGCONT 18

/* What a call returns, inside the kernel, when a signal interrupts it. */
#define FIRST_RESTART_ERRNO 512
#define LAST_RESTART_ERRNO 516

/* Of the tracepoint signal_generate. */
#define SIGNAL_IGNORED 1

enum exit_reason {
	CLD_EXITED = 1,
	CLD_KILLED,
	CLD_DUMPED
};

/* The processes that have mapped code since the loader last looked. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WATCHED_PROCESS_LIMIT);
	__type(key, int32_t);
	__type(value, uint8_t);
} new_code SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, EXITS_REMEMBERED);
	__type(key, uint64_t);
	__type(value, uint8_t);
} recent_exits SEC(".maps");

#define PROBE_OF(hook) state.hook_probes[hook]

/* The loader runs these three itself. */

SEC("d.raw_tp")
int on_begin(uint64_t *context)
{
	return fire(context, PROBE_OF(HOOK_BEGIN), 0, 0, 0);
}

SEC("d.raw_tp")
int on_end(uint64_t *context)
{
	return fire(context, PROBE_OF(HOOK_END), 0, 0, 0);
}

SEC("d.raw_tp")
int on_tick(uint64_t *context)
{
	return control.is_active ? fire(context, context[0], 0, 0, 0) : 0;
}

SEC("d.perf_event")
int on_profile(struct pt_regs *regs)
{
	int64_t ip = PT_REGS_IP(regs);
	if (!cpu_in_scope(bpf_get_current_task_btf()))
		return 0;
	return fire(regs, bpf_get_attach_cookie(regs), ip < 0 ? ip : 0, ip < 0 ? 0 : ip, 0);
}

SEC("d.tracepoint")
int on_tracepoint(void *context)
{
	if (cpu_in_scope(bpf_get_current_task_btf())) {
		note_audited_run(this_ring());
		fire(context, bpf_get_attach_cookie(context), 0, 0, 0);
	}
	return PASS_ON;
}

struct user_firing {
	struct pt_regs *context;
	struct visit visit;
};

/* All a site's probes fire from here, so that the verifier goes through the clauses only here. */
static long fire_next(uint32_t index, struct user_firing *user)
{
	struct firing firing;
	uint32_t probe = visit_next(&user->visit);
	if (!firing_begin(&firing, user->context, probe))
		return !probe;
	firing.work->call_depth = user->visit.call_depth;
	return firing_run(&firing);
}

SEC("d.uprobe")
int on_user(struct pt_regs *regs)
{
	if (!current_in_scope())
		return 0;
	struct user_firing user = { regs, { .site = bpf_get_attach_cookie(regs) } };
	bpf_loop(visit_begin(&user.visit), fire_next, &user, 0);
	return 0;
}

static __always_inline const struct pt_regs *call_registers(void)
{
	return user_registers();
}

/* SYSCALL_COMPAT for the 32-bit interface, whose numbers mean other calls. */
static __always_inline uint64_t call_number(uint64_t number)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	return IS_IN_COMPAT_SYSCALL(task) ? SYSCALL_COMPAT : number;
}

static __always_inline uint64_t returning_call(void)
{
	return call_number(returning_syscall(call_registers()));
}

static __always_inline uint32_t call_probe(bool is_return, uint64_t number)
{
	number = number < SYSCALL_SLOTS ? number : SYSCALL_UNKNOWN;
	barrier_var(number);
	return state.syscall_probes[is_return][number & (SYSCALL_SLOTS - 1)];
}

SEC("d.raw_tp/sys_enter")
int on_syscall_entry(uint64_t *context)
{
	struct firing firing;
	if (!current_in_scope())
		return 0;
	uint64_t call = call_number(context[1]);
	if (constants.probes_io)
		note_if_unseen(call);
	if (!firing_begin(&firing, context, call_probe(false, call)))
		return 0;
	read_syscall_arguments(firing.work->arguments, call_registers(),
			       call_number(0) == SYSCALL_COMPAT);
	return firing_run(&firing);
}

SEC("d.raw_tp/sys_exit")
int on_syscall_return(uint64_t *context)
{
	struct firing firing;
	if (!current_in_scope() ||
	    !firing_begin(&firing, context, call_probe(true, returning_call())))
		return 0;
	uint64_t result = context[1], error = -result;
	if (error - 1 < LAST_ERRNO) {
		bool is_restart = error >= FIRST_RESTART_ERRNO && error <= LAST_RESTART_ERRNO;
		firing.work->error_number = is_restart ? EINTR : error;
		result = -1;
	}
	firing.work->arguments[0] = firing.work->arguments[1] = result;
	return firing_run(&firing);
}

static __always_inline bool is_leader(const struct task_struct *task)
{
	return BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
}

SEC("d.raw_tp/sched_process_fork")
int on_create(uint64_t *context)
{
	return current_in_scope() && is_leader((const void *)context[1])
		       ? fire(context, PROBE_OF(HOOK_CREATE), context[1], 0, 0)
		       : 0;
}

SEC("d.raw_tp/sched_process_fork")
int on_lwp_create(uint64_t *context)
{
	return current_in_scope()
		       ? fire(context, PROBE_OF(HOOK_LWP_CREATE), context[1], context[1], 0)
		       : 0;
}

static __always_inline bool is_first_return(const uint64_t *context)
{
	uint64_t call = returning_call();
	return context[1] == 0 && current_in_scope() &&
	       (call == NR_CLONE || call == NR_CLONE3 || call == NR_FORK || call == NR_VFORK);
}

SEC("d.raw_tp/sys_exit")
int on_start(uint64_t *context)
{
	return is_first_return(context) && is_leader((const void *)bpf_get_current_task())
		       ? fire(context, PROBE_OF(HOOK_START), 0, 0, 0)
		       : 0;
}

SEC("d.raw_tp/sys_exit")
int on_lwp_start(uint64_t *context)
{
	return is_first_return(context) ? fire(context, PROBE_OF(HOOK_LWP_START), 0, 0, 0) : 0;
}

SEC("d.raw_tp/sys_enter")
int on_exec(uint64_t *context)
{
	uint64_t call = call_number(context[1]), paths[6];
	struct firing firing;
	if ((call != NR_EXECVE && call != NR_EXECVEAT) || !current_in_scope() ||
	    !firing_begin(&firing, context, PROBE_OF(HOOK_EXEC)))
		return 0;
	struct workspace *work = firing.work;
	read_syscall_arguments(paths, call_registers(), false);
	const void *path = (const void *)(call == NR_EXECVE ? paths[0] : paths[1]);
	if (bpf_probe_read_user_str(work->scratch, PATH_LIMIT, path) > 0)
		work->arguments[0] = work->scratch_address;
	work->scratch_used = PATH_LIMIT;
	return firing_run(&firing);
}

SEC("d.raw_tp/sched_process_exec")
int on_exec_success(uint64_t *context)
{
	return current_in_scope() ? fire(context, PROBE_OF(HOOK_EXEC_SUCCESS), 0, 0, 0) : 0;
}

SEC("d.raw_tp/sys_exit")
int on_exec_failure(uint64_t *context)
{
	uint64_t call = returning_call();
	return (call == NR_EXECVE || call == NR_EXECVEAT) && context[1] && current_in_scope()
		       ? fire(context, PROBE_OF(HOOK_EXEC_FAILURE), -context[1], 0, 0)
		       : 0;
}

SEC("d.raw_tp/sched_process_exit")
int on_lwp_exit(uint64_t *context)
{
	return current_in_scope() ? fire(context, PROBE_OF(HOOK_LWP_EXIT), 0, 0, 0) : 0;
}

SEC("d.raw_tp/sched_process_exit")
int on_exit(uint64_t *context)
{
	const struct task_struct *task = (const void *)context[0];
	const struct signal_struct *group = BPF_CORE_READ(MORE_OF(task), signal);
	if (!current_in_scope() || BPF_CORE_READ(group, live.counter))
		return 0;
	// Threads that exit together may all find that none is left.
	uint64_t process = key_of(BPF_CORE_READ(task, group_leader));
	if (bpf_map_update_elem(&recent_exits, &process, &(uint8_t){ 0 }, BPF_NOEXIST) == -EEXIST)
		return 0;
	int code = BPF_CORE_READ(group, group_exit_code) ?: BPF_CORE_READ(MORE_OF(task), exit_code);
	return fire(context, PROBE_OF(HOOK_EXIT),
		    code & 0x80	  ? CLD_DUMPED
		    : code & 0x7f ? CLD_KILLED
				  : CLD_EXITED,
		    0, 0);
}

static __always_inline int fire_for_signal(uint64_t *context, enum hook hook)
{
	return current_in_scope()
		       ? fire(context, PROBE_OF(hook), context[2], context[2], context[0])
		       : 0;
}

SEC("d.raw_tp/signal_generate")
int on_signal_send(uint64_t *context)
{
	return fire_for_signal(context, HOOK_SIGNAL_SEND);
}

SEC("d.raw_tp/signal_generate")
int on_signal_discard(uint64_t *context)
{
	return context[4] == SIGNAL_IGNORED ? fire_for_signal(context, HOOK_SIGNAL_DISCARD) : 0;
}

SEC("d.raw_tp/signal_deliver")
int on_signal_handle(uint64_t *context)
{
	uint64_t handler = 0; // which is first in struct k_sigaction
	bpf_probe_read_kernel(&handler, sizeof(handler), (const void *)context[2]);
	return current_in_scope() ? fire(context, PROBE_OF(HOOK_SIGNAL_HANDLE), context[0],
					 context[1], handler)
				  : 0;
}

/* The arguments of sched_switch. */
struct thread_switch {
	uint64_t is_preempted;
	const struct task_struct *from, *to;
	uint64_t old_state;
};

static __always_inline bool is_still_runnable(const struct thread_switch *change)
{
	return change->is_preempted || !change->old_state;
}

static __always_inline int fire_for_leaving(struct thread_switch *change, enum hook hook)
{
	struct firing firing;
	if (!current_in_scope() || !firing_begin(&firing, change, PROBE_OF(hook)))
		return 0;
	firing.work->is_preempted = is_still_runnable(change);
	firing.work->arguments[0] = firing.work->arguments[1] = (uint64_t)change->to;
	return firing_run(&firing);
}

SEC("d.raw_tp/sched_switch")
int on_sleep(struct thread_switch *change)
{
	return is_still_runnable(change) || change->old_state & TASK_DEAD
		       ? 0
		       : fire_for_leaving(change, HOOK_SLEEP);
}

SEC("d.raw_tp/sched_switch")
int on_preempt(struct thread_switch *change)
{
	return is_still_runnable(change) && (uint32_t)bpf_get_current_pid_tgid()
		       ? fire_for_leaving(change, HOOK_PREEMPT)
		       : 0;
}

SEC("d.raw_tp/sched_switch")
int on_off_cpu(struct thread_switch *change)
{
	return fire_for_leaving(change, HOOK_OFF_CPU);
}

SEC("d.raw_tp/sched_switch")
int on_thread_clock(struct thread_switch *change)
{
	switch_clocks(change->from, change->to);
	return 0;
}

SEC("d.raw_tp/sched_switch")
int on_on_cpu(struct thread_switch *change)
{
	struct firing firing;
	bool is_in_scope = other_in_scope(change->to);
	count_missed_switch(change->from, current_in_scope(), change->to, is_in_scope);
	if (!is_in_scope || !firing_begin(&firing, change, PROBE_OF(HOOK_ON_CPU)))
		return 0;
	workspace_switch(firing.work, change->to);
	return firing_run(&firing);
}

SEC("d.raw_tp/sched_waking")
int on_wakeup(uint64_t *context)
{
	if (!other_in_scope((const void *)context[0]))
		return 0;
	owe_wakeups((const void *)context[0], -1);
	return fire(context, PROBE_OF(HOOK_WAKEUP), context[0], context[0], 0);
}

SEC("d.raw_tp/sched_switch")
int on_wakeup_audit(struct thread_switch *change)
{
	const struct task_struct *from = change->from, *to = change->to;
	// A pending signal keeps a thread from sleeping, and only its present state shows that.
	if (current_in_scope() && change->old_state & TASK_DEAD)
		count_missed_wakeups(from);
	else if (current_in_scope() && !is_still_runnable(change) && BPF_CORE_READ(from, __state))
		owe_wakeups(from, 1);
	if (other_in_scope(to))
		count_missed_wakeups(to);
	return 0;
}

static __always_inline int report_new_code(void)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	int32_t pid = id_for_us((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid));
	if (!pid || (state.watched_pid && pid != state.watched_pid))
		return 0;
	// The signal goes first, or the loader's SIGCONT might overtake it.
	if (state.holds_processes)
		bpf_send_signal(SIGSTOP);
	if (bpf_map_update_elem(&new_code, &pid, &(uint8_t){ 0 }, BPF_ANY) && state.holds_processes)
		bpf_send_signal(SIGCONT);
	__sync_fetch_and_add(&state.new_code_count, 1);
	return 0;
}

SEC("d.raw_tp/sched_process_exec")
int on_new_program(uint64_t *context)
{
	if (state.awaits_exec && is_chosen(bpf_get_current_task_btf())) {
		state.awaits_exec = false;
		control.is_active = !state.has_exited;
	}
	return state.watches_code && current_in_scope() ? report_new_code() : 0;
}

SEC("d.raw_tp/sys_exit")
int on_new_library(uint64_t *context)
{
	uint64_t arguments[6];
	read_syscall_arguments(arguments, call_registers(), false);
	bool is_code = returning_call() == NR_MMAP && arguments[2] & PROT_EXEC &&
		       !(arguments[3] & MAP_ANONYMOUS);
	return is_code && current_in_scope() ? report_new_code() : 0;
}
