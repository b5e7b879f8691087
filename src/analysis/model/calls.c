/* Makes system calls, by pairing each entry with the same thread's next exit. */
#include "analysis/model/state.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

/* The kernel's own errors for a call that a signal interrupts. A program never sees them. */
#define FIRST_RESTART_ERROR 512
#define LAST_RESTART_ERROR 516

static void forget_spawning(struct thread *thread)
{
	struct host *host = thread->host;
	for (size_t i = host->spawning.count; i-- > 0;)
		if (host->spawning.items[i] == thread)
			host->spawning.items[i] = host->spawning.items[--host->spawning.count];
}

static bool spawns(const struct call_kind *kind)
{
	return kind->forks || kind->execs;
}

static enum wait_ending wait_ending_of(const struct call_kind *kind, int64_t result)
{
	if (result >= 0)
		return result == 0 && kind->polls ? WAIT_TIMED_OUT : WAIT_ENDED_OTHERWISE;
	if (result == -EINTR || (result <= -FIRST_RESTART_ERROR && result >= -LAST_RESTART_ERROR))
		return WAIT_INTERRUPTED;
	return result == -ETIMEDOUT || result == -EAGAIN ? WAIT_TIMED_OUT : WAIT_ENDED_OTHERWISE;
}

void call_emit(struct model *model, const struct thread *thread, enum span_outcome outcome)
{
	const struct open_call *call = &thread->call;
	bool has_result = outcome != SPAN_UNFINISHED && has_field(model->binding, FIELD_RET);
	int64_t result = has_result ? number_of(model, FIELD_RET, 0) : 0;
	const struct span span = {
		.kind = &call->entry->call->public,
		.outcome = outcome,
		.overlaps_loss = is_lost_since(thread->host, IN_KERNEL, call->begin_ns),
		.thread = thread,
		.begin_ns = call->begin_ns,
		.end_ns = model->now_ns,
		.begin_ties = call->begin_ties,
		.end_ties = outcome == SPAN_UNFINISHED ? NO_EVENT : model->ties,
		.begin = &call->arguments,
		.has_result = has_result,
		.ending = has_result ? wait_ending_of(call->entry->call, result)
				     : WAIT_ENDED_OTHERWISE,
		.result = result,
		.file = thread_call_file(thread),
		.file_serial = call->file ? call->file->serial : 0,
		.awaited = number_in(call->entry, call->arguments.values, FIELD_AWAITED, 0),
	};
	EMIT(model, CALL, &span);
	if (model_emits(model, FACT_IO) && call->entry->call->io && outcome == SPAN_COMPLETE &&
	    !thread->host->has_io_instrument)
		io_take_call(model, call->entry->call->io, &span);
}

static void end_call(struct model *model, struct thread *thread, enum span_outcome outcome)
{
	struct open_call *call = &thread->call;
	if (model->kinds & (FACT_BIT(FACT_CALL) | FACT_BIT(FACT_IO)))
		call_emit(model, thread, outcome);
	if (unlikely(spawns(call->entry->call)))
		forget_spawning(thread);
	file_unref(TAKE(call->file));
	call->entry = NULL;
}

void call_abandon(struct model *model, struct thread *thread)
{
	if (thread->call.entry)
		end_call(model, thread, SPAN_UNFINISHED);
	else if (unlikely(thread->call.file))
		file_unref(TAKE(thread->call.file));
}

const char *thread_call_file(const struct thread *thread)
{
	return thread->call.file ? thread->call.file->name : NULL;
}

void on_call_file_dump(struct model *model)
{
	struct thread *thread = thread_in_field(model, FIELD_TID);
	if (thread && !thread->call.entry && !thread->call.file)
		thread->call.file =
			file_new(model, NULL, text_of(model, FIELD_FILENAME), model->now_ns);
}

void call_move(struct model *model, struct thread *from, struct thread *to)
{
	call_abandon(model, to);
	struct open_call empty = to->call;
	to->call = from->call;
	from->call = empty;
	vector_foreach(thread, &from->host->spawning)
		if (*thread == from)
			*thread = to;
}

static bool can_tell_threads_apart(struct model *model)
{
	if (likely(model->binding->has_thread_ids || model->host->has_switches))
		return true;
	model_warn(model, ALL_FACTS,
		   "system calls are counted but not timed: the trace has neither a tid "
		   "context nor sched_switch to tell threads apart");
	return false;
}

static void on_entry(struct model *model)
{
	struct thread *thread = model->thread;
	const struct call_kind *kind = model->binding->call;
	struct open_call *call = &thread->call;
	if (model_emits(model, FACT_MICROSTATE))
		thread_change_mode(model, thread);
	call_abandon(model, thread);
	if (unlikely(model->binding->input->naming_changes.count))
		files_follow_coverage(model);
	call->entry = model->binding;
	call->begin_ns = model->now_ns;
	call->begin_ties = model->ties;
	call->file = file_ref(thread->process, number_of(model, FIELD_FD, -1));
	call->is_applied = false;
	kept_event_set(&call->arguments, model->event->class, model->event->values);
	thread->mode = MODE_SYSCALL;
	model->cpu->interrupt_depth = 0;

	if (unlikely(spawns(kind)))
		vector_push(&model->host->spawning, thread);
	if (unlikely(kind->exits) && task_id_shown(thread->id) != NO_ID) {
		thread->has_called_exit = true;
		thread->process->has_exited |= strcmp(kind->public.name, "exit_group") == 0;
	}
	if (!can_tell_threads_apart(model))
		call_abandon(model, thread);
}

/* False if it is a thread, and also if the flags are in memory that the trace lacks (clone3). */
static bool makes_process(const struct open_call *call)
{
	bool is_clone = strncmp(call->entry->call->public.name, "clone", 5) == 0;
	return !is_clone ||
	       !(number_in(call->entry, call->arguments.values, FIELD_FLAGS, CLONE_THREAD) &
		 CLONE_THREAD);
}

/* Without sched_process_fork, a fork's result says who the child is. */
static void return_to_parent(struct model *model, struct thread *parent, int64_t result)
{
	if (parent->call.is_applied || result <= 0 || result > INT32_MAX)
		return;
	struct task_id id = { NO_ID, (int32_t)result };
	struct thread *child = thread_find(model, id, parent->pid_ns);
	if (child == parent)
		return;
	if (child->has_parent || child->has_called_exit) {
		thread_retire(model, child);
		child = thread_find(model, id, parent->pid_ns);
	}
	thread_inherit(model, child, parent, makes_process(&parent->call));
}

/*
 * A child that returns before its parent belongs to a thread that is still in fork. If there is
 * only one such thread, that is the parent.
 */
static void return_to_child(struct model *model)
{
	if (model->thread->has_run_code) {
		thread_retire(model, model->thread);
		model->thread = thread_of_event(model);
	}
	struct thread *parent = NULL;
	size_t candidates = 0;
	vector_foreach(thread, &model->host->spawning) {
		if ((*thread)->call.entry->call->forks && !(*thread)->call.is_applied) {
			parent = *thread;
			candidates++;
		}
	}
	if (candidates == 1 && !model->thread->has_parent)
		thread_inherit(model, model->thread, parent, makes_process(&parent->call));
}

/* Whichever thread calls exec returns from it with the id of the process's first thread. */
static void take_over_exec(struct model *model, struct thread *thread)
{
	thread->has_called_exit = false;
	vector_foreach(caller, &model->host->spawning) {
		if ((*caller)->process == thread->process && (*caller)->call.entry->call->execs) {
			if (*caller != thread) {
				(*caller)->has_called_exit = true;
				call_move(model, *caller, thread);
			}
			return;
		}
	}
}

static void apply_effects(struct model *model, struct thread *thread, int64_t result)
{
	const struct open_call *call = &thread->call;
	const struct call_kind *kind = call->entry->call;
	if (kind->effect)
		files_apply_call(model, call, result);
	else if (kind->forks)
		return_to_parent(model, thread, result);
	else if (kind->execs && result == 0 && !call->is_applied)
		thread_exec(model, thread,
			    text_in(call->entry, call->arguments.values, FIELD_FILENAME));
}

static void on_return(struct model *model)
{
	struct thread *thread = model->thread;
	const struct call_kind *kind = model->binding->call;
	const struct open_call *call = &thread->call;
	int64_t result = number_of(model, FIELD_RET, -1);
	if (model_emits(model, FACT_MICROSTATE))
		thread_change_mode(model, thread);
	if (unlikely(kind->execs) && result == 0)
		take_over_exec(model, thread);

	if (likely(call->entry && (call->entry->call == kind || kind->is_unnamed))) {
		bool is_doubtful = is_lost_since(model->host, IN_KERNEL, call->begin_ns);
		apply_effects(model, thread, result);
		if (call->entry) // unless the thread was found to be gone
			end_call(model, thread, is_doubtful ? SPAN_ACROSS_LOSS : SPAN_COMPLETE);
	} else if (result == 0 && (kind->forks || (kind->is_unnamed && thread->has_parent &&
						   !thread->has_run_code))) {
		return_to_child(model);
	} else {
		struct open_file *file = call->entry ? NULL : TAKE(thread->call.file);
		call_abandon(model, thread);
		if (kind->execs && result == 0 && !call->is_applied)
			thread_exec(model, thread, (struct ctf_value){ 0 });
		const struct span span = { .kind = &kind->public,
					   .outcome = SPAN_NO_BEGIN,
					   .overlaps_loss = is_lost_since(thread->host, IN_KERNEL,
									  INT64_MIN + 1),
					   .thread = thread,
					   .begin_ns = model->now_ns,
					   .end_ns = model->now_ns,
					   .begin_ties = NO_EVENT,
					   .end_ties = model->ties,
					   .file = file ? file->name : NULL,
					   .file_serial = file ? file->serial : 0 };
		EMIT(model, CALL, &span);
		file_unref(file);
	}
	model->thread->mode = MODE_USER;
}

static const struct call_kind *call_kind_named(struct model *model, const char *name)
{
	struct call_kind *kind = map_get(&model->call_kinds, name, strlen(name));
	if (kind)
		return kind;
	kind = ARENA_NEW(model->arena, struct call_kind);
	*kind = (struct call_kind){
		.public = { .name = arena_strdup(model->arena, name),
			    .index = model->kind_count++ },
		.effect = file_effect_of(name),
		.io = io_call_of(name),
		.forks = is_one_of(name, "fork vfork clone clone3"),
		.execs = is_one_of(name, "execve execveat"),
		.exits = is_one_of(name, "exit exit_group"),
		.polls = is_one_of(name, "poll ppoll select pselect6 epoll_wait epoll_pwait "
					 "epoll_pwait2 io_getevents io_pgetevents"),
		.is_unnamed = strcmp(name, "unknown") == 0,
	};
	map_put(&model->call_kinds, name, strlen(name), kind);
	return kind;
}

static const char *after(const char *name, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(name, prefix, length) == 0 && name[length] ? name + length : NULL;
}

bool calls_bind(struct model *model, struct binding *binding, const char *name)
{
	name = after(name, "compat_") ?: name;
	const char *entered = after(name, "syscall_entry_"), *left = after(name, "syscall_exit_");
	// Up to LTTng 2.5. The kernel's own tracepoints sys_enter and sys_exit are something else.
	if (input_find_class(binding->input, "exit_syscall")) {
		entered = entered ?: after(name, "sys_");
		left = strcmp(name, "exit_syscall") == 0 ? "unknown" : left;
	}
	if (!entered && !left)
		return false;
	binding->call = call_kind_named(model, entered ?: left);
	binding->handle = entered ? on_entry : on_return;
	binding->input->host->has_calls = true;
	return true;
}

const char *call_error_name(int64_t result)
{
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						NULL, "ERESTART_RESTARTBLOCK" };
	if (result >= 0 || result < -LAST_RESTART_ERROR)
		return NULL;
	return result <= -FIRST_RESTART_ERROR ? restarts[-FIRST_RESTART_ERROR - result]
					      : strerrorname_np((int)-result);
}
