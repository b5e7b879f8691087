/* Handles fork, exec and exit, and the state dump's list of the threads that were already there. */
#include "analysis/model/state.h"

#include <string.h>

static void replace_text(char **place, struct ctf_value text)
{
	free(*place);
	*place = text.length ? xasprintf("%.*s", (int)text.length, text.text) : NULL;
}

/* If the child turns out to be a thread, it joins its parent's process and the copies go. */
void thread_inherit(struct model *model, struct thread *child, struct thread *parent,
		    bool is_process)
{
	struct process *process = child->process;
	const struct process *origin = parent->process;
	child->has_parent = child->is_followed = parent->call.is_applied = true;
	if (process != origin)
		process->parent = origin->id;
	if (process->has_called_exec)
		return;
	if (!child->brand && parent->brand)
		child->brand = xstrdup(parent->brand);
	if (!*child->name)
		memcpy(child->name, parent->name, sizeof(child->name));
	if (process == origin)
		return;

	if (!process->executable && origin->executable)
		process->executable = xstrdup(origin->executable);
	if (!process->images.count)
		vector_append(&process->images, origin->images.items, origin->images.count);
	if (child->has_run_code)
		return;
	descriptors_inherit(process, origin);
	if (is_process) {
		process->id = child->id;
		functions_inherit(model, child, parent);
	}
}

void on_fork(struct model *model)
{
	struct thread *parent = thread_in_field(model, FIELD_PARENT_TID);
	struct task_id id = { id_of(model, FIELD_CHILD_TID), NO_ID };
	if (!parent || id.kernel == NO_ID || id.kernel == parent->id.kernel)
		return;
	if (parent->id.kernel > 0)
		thread_set_process(model, parent,
				   (struct task_id){ id_of(model, FIELD_PARENT_PID), NO_ID });
	struct thread *predecessor = id_map_get(&model->host->by_kernel_id, id.kernel);
	if (predecessor)
		thread_retire(model, predecessor);

	uint64_t levels = count_of(model, FIELD_CHILD_VTIDS);
	int32_t innermost = levels ? (int32_t)element_of(model, FIELD_CHILD_VTIDS, levels - 1) : 0;
	id.own = innermost > 0 ? innermost : NO_ID;
	struct thread *child = thread_find(model, id, number_of(model, FIELD_PID_NS, 0));
	int32_t pid = id_of(model, FIELD_CHILD_PID);
	if (pid != NO_ID && pid != id.kernel)
		thread_join(child, parent->process);
	thread_set_name(child, text_of(model, FIELD_NAME));
	thread_inherit(model, child, parent, pid == id.kernel);
	child->mode = MODE_SYSCALL;
	// Before the first switch on a CPU, the call belongs to that CPU's placeholder.
	model->thread->call.is_applied = true;
}

void thread_exec(struct model *model, struct thread *thread, struct ctf_value filename)
{
	struct process *process = thread->process;
	spans_abandon_at_exec(model, thread);
	free(TAKE(thread->brand));
	replace_text(&process->executable, filename);
	descriptors_close_on_exec(process);
	process->images.count = 0;
	process->has_called_exec = true;
}

void on_exec(struct model *model)
{
	struct thread *thread = thread_in_field(model, FIELD_TID);
	struct thread *caller = thread_in_field(model, FIELD_OLD_TID);
	if (!thread)
		return;
	// Whichever thread calls exec takes over the id of the first, which has been killed.
	if (caller && caller != thread) {
		call_move(model, caller, thread);
		thread->is_exiting = thread->has_called_exit = false;
		thread->last_switch = caller->last_switch;
		thread->last_switch_ns = caller->last_switch_ns;
		thread_set_gone(model, thread, false);
		thread_set_state(model, thread, STATE_RUNNING);
		thread->cpu = caller->cpu;
		thread_set_state(model, caller, STATE_DEAD);
		if (model->cpu->current == caller)
			thread_set_ref(&model->cpu->current, thread);
		model->thread = thread;
	}
	struct ctf_value path = text_of(model, FIELD_FILENAME);
	thread_exec(model, thread, path);
	thread->call.is_applied = true;
	const char *slash = path.length ? memrchr(path.text, '/', path.length) : NULL;
	size_t start = slash ? slash + 1 - path.text : 0;
	// The kernel keeps 15 bytes of a name.
	if (path.length)
		thread_set_name(thread,
				(struct ctf_value){ .text = path.text + start,
						    .length = MIN(path.length - start, 15) });
}

void on_exit_begun(struct model *model)
{
	struct thread *thread = thread_in_field(model, FIELD_TID);
	if (!thread)
		return;
	thread->is_exiting = true;
	thread_set_gone(model, thread, true);
	thread_set_name(thread, text_of(model, FIELD_NAME));
	if (!model->host->has_switches)
		thread_set_state(model, thread, STATE_DEAD);
}

void on_freed(struct model *model)
{
	struct thread *thread = id_map_get(&model->host->by_kernel_id, id_of(model, FIELD_TID));
	if (!thread || thread->state == STATE_DEAD || thread == model->thread)
		return;
	thread->state = STATE_UNKNOWN;
	thread_set_state(model, thread, STATE_DEAD);
}

void on_brand(struct model *model)
{
	replace_text(&model->thread->brand, text_of(model, FIELD_NAME));
}

/* A thread is listed once for each namespace that it is in, the innermost first. */
void on_namespace_dump(struct model *model)
{
	struct thread *thread = thread_in_field(model, FIELD_TID);
	int32_t id = id_of(model, FIELD_VTID), level = (int32_t)number_of(model, FIELD_NS_LEVEL, 0);
	if (!thread || id == NO_ID || level <= thread->ns_level)
		return;
	thread->ns_level = level;
	thread_set_own_id(model, thread, id, number_of(model, FIELD_PID_NS, 0));
	if (thread->id.own != id)
		return;
	thread_set_process(model, thread, (struct task_id){ NO_ID, id_of(model, FIELD_VPID) });
	thread->process->parent.own = id_of(model, FIELD_VPPID);
}

void on_thread_dump(struct model *model)
{
	struct thread *thread = thread_in_field(model, FIELD_TID);
	if (!thread || thread->id.kernel == 0)
		return;
	thread->is_followed = model->host->has_dump = true;
	thread_set_name(thread, text_of(model, FIELD_NAME));
	thread_set_process(model, thread, (struct task_id){ id_of(model, FIELD_PID), NO_ID });
	thread->process->parent.kernel = id_of(model, FIELD_PPID);
	on_namespace_dump(model); // up to LTTng 2.11, the two are one event
	if (number_of(model, FIELD_TYPE, 0) == DUMPED_KERNEL_THREAD) {
		thread->mode = MODE_SYSCALL;
		model->host->has_dumped_kernel_thread = true;
	}

	// The dump takes a while, so a state from the scheduler is newer, and wins. The exception
	// is a state from this very moment: a pack moves some earlier events to its dump's time,
	// and those do not show that their thread is running.
	// earlier events at its dump's time, and they do not show that their thread is running.
	bool is_latest = thread->state == STATE_UNKNOWN || thread->state_since_ns == model->now_ns;
	int64_t status = number_of(model, FIELD_STATUS, 0);
	if (is_latest && status == DUMPED_ZOMBIE)
		thread_set_state(model, thread, STATE_DEAD);
	if (is_latest && status == DUMPED_ASLEEP && model->host->has_switches)
		thread_set_state(model, thread, STATE_BLOCKED);

	if (has_field(model->binding, FIELD_FILE_TABLE)) {
		uint64_t table = number_of(model, FIELD_FILE_TABLE, 0);
		struct thread *owner = id_map_get(&model->host->file_tables, table);
		thread_set_ref(&owner, thread);
		id_map_put(&model->host->file_tables, table, owner);
	}
}
