/* BPF iterators, which the recorder runs over every thread that its pid namespace can see. */
#pragma once

#include "record/kernel/bpf/scope.h"
#include "record/kernel/events/slots.h"

/* Bring a running process and its descendants into scope. Run until no more are found. */
SEC("iter/task")
int adopt_tasks(struct bpf_iter__task *context)
{
	const struct task_struct *task = context->task;
	if (!task || *tracee_state(task->tgid) != TRACEE_NO)
		return 0;
	if (id_within(task, control.recorder_level) == control.adopted_pid ||
	    *tracee_state(task->real_parent->tgid) == TRACEE_YES) {
		*tracee_state(task->tgid) = TRACEE_YES;
		control.adopted_count++;
	}
	return 0;
}

static __always_inline enum dumped_status status_of(const struct task_struct *task)
{
	if (task->exit_state)
		return DUMPED_ZOMBIE;
	if (task->__state & TASK_NEW)
		return DUMPED_NEW;
	return task->__state ? DUMPED_ASLEEP : DUMPED_RUNNABLE;
}

SEC("iter/task")
int dump_tasks(struct bpf_iter__task *context)
{
	const struct task_struct *task = context->task;
	if (!task)
		return 0;
	bool awaits_exec = !settings.traces_all && *tracee_state(task->tgid) == TRACEE_UNTIL_EXEC;
	if (!awaits_exec && !is_chosen(task))
		return 0;
	struct dumped_thread thread = {
		.is_kernel_thread = !!(task->flags & PF_KTHREAD),
		.mode = DUMPED_MODE_UNKNOWN,
		.status = awaits_exec ? DUMPED_RUNNABLE : status_of(task),
		.awaits_exec = awaits_exec,
		.cpu = cpu_of(task),
		.ns_level = task->thread_pid->level,
		.file_table = (uint64_t)BPF_CORE_READ(task, files),
		.local_tid = id_within(task, control.recorder_level),
	};
	identify(&thread.identity, task, IDENTITY_USUAL);
	bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
	return 0;
}
