/*
 * Decides how long threads stay in memory. A dead thread is kept for a while, because its last
 * events come after its exit. It goes when its id is reused, or when a periodic sweep finds that it
 * has had no event since the sweep before.
 */
#include "analysis/model/state.h"

#define MIN_SWEEP_THREADS 1024
#define MAX_LIVE_THREADS 100000

static const struct task_id no_ids = { NO_ID, NO_ID };

struct thread *thread_new(struct model *model)
{
	struct thread *thread = NEW(struct thread);
	thread->id = no_ids;
	thread->serial = ++model->thread_serial;
	thread->host = model->host;
	thread->host_name = model->host->name;
	thread->host_number = model->host->number;
	thread->ns_level = -1;
	thread->last_seen_ns = thread->state_since_ns = model->now_ns;
	thread->microstate_since_ns = INT64_MIN;
	thread->process = NEW(struct process);
	*thread->process = (struct process){
		.id = no_ids, .parent = no_ids, .host = model->host, .thread_count = 1
	};
	vector_push(&model->threads, thread);
	return thread;
}

static void leave_process(const struct thread *thread)
{
	struct process *process = thread->process;
	process->gone_count -= thread->is_gone;
	process->retired_count -= thread->is_retired;
	if (--process->thread_count)
		return;
	descriptors_clear(process);
	vector_fini(&process->images);
	free(process->executable);
	free(process);
}

void thread_join(struct thread *thread, struct process *process)
{
	process->thread_count++;
	process->gone_count += thread->is_gone;
	process->retired_count += thread->is_retired;
	leave_process(thread);
	thread->process = process;
}

void thread_set_gone(struct model *model, struct thread *thread, bool is_gone)
{
	struct process *process = thread->process;
	if (thread->is_gone == is_gone)
		return;
	thread->is_gone = is_gone;
	process->gone_count += is_gone ? 1 : -1;
	// A thread is also retired when the model only gives up on it, which ends no process.
	if (process->gone_count < process->thread_count || thread->is_retired)
		return;
	descriptors_clear(process);
	heap_end_with(model, thread);
}

void thread_abandon_work(struct model *model, struct thread *thread)
{
	call_abandon(model, thread);
	spans_abandon_nested(model, thread);
}

static void release_ids(struct thread *thread)
{
	struct host *host = thread->host;
	if (thread->id.kernel > 0)
		id_map_put(&host->by_kernel_id, thread->id.kernel, NULL);
	if (thread->id.own <= 0)
		return;
	struct thread *first = id_map_get(&host->by_own_id, thread->id.own), **link = &first;
	while (*link && *link != thread)
		link = &(*link)->next_with_own_id;
	*link = thread->next_with_own_id;
	id_map_put(&host->by_own_id, thread->id.own, first);
}

void thread_emit_end(struct model *model, const struct thread *thread)
{
	const struct thread_end end = { .thread = thread,
					.executable = thread->process->executable,
					.last_ns = thread->last_seen_ns,
					.parent = thread->process->parent,
					.kernel_pid = thread->process->id.kernel,
					.kernel_tid = thread->id.kernel,
					.missed_switches = thread->missed_switches,
					.is_bystander = thread_is_bystander(thread),
					.is_duplicate = thread->is_duplicate,
					.has_state = thread->has_state };
	EMIT(model, THREAD, &end);
}

void thread_retire(struct model *model, struct thread *thread)
{
	bool was_retired = thread->is_retired;
	thread->is_retired = true;
	thread->process->retired_count += !was_retired;
	if (!was_retired)
		thread_emit_state(model, thread, true);
	// An event that contradicts itself can retire a thread and then open something in it.
	thread_abandon_work(model, thread);
	lock_wait_abandon(model, thread);
	if (was_retired)
		return;
	thread_set_gone(model, thread, true);
	release_ids(thread);
	thread_emit_end(model, thread);
}

static void thread_free(struct thread *thread)
{
	leave_process(thread);
	kept_event_fini(&thread->call.arguments);
	free(thread->brand);
	free(thread);
}

/* Open spans keep retired threads in memory, but only if spans are observed, so those never count.
 */
static bool is_over(const struct thread *thread)
{
	const struct process *process = thread->process;
	bool leads_others = process->thread_count - process->retired_count > 1 &&
			    task_id_shown(thread->id) == task_id_shown(process->id);
	bool is_dead = thread->has_called_exit || thread->state == STATE_DEAD;
	return thread->is_retired || process->has_exited || (is_dead && !leads_others);
}

void threads_sweep(struct model *model)
{
	size_t live = 0, kept = 0;
	vector_foreach(thread, &model->threads)
		live += !is_over(*thread);
	if (live > MAX_LIVE_THREADS)
		model_warn(
			model, ALL_FACTS,
			"over %d threads are not known to have ended, so silent ones are forgotten",
			MAX_LIVE_THREADS);

	vector_foreach(thread, &model->threads) {
		bool is_silent = (*thread)->last_seen_ns <= model->swept_ns;
		if ((*thread)->is_retired ||
		    (is_silent && (is_over(*thread) || live > MAX_LIVE_THREADS)))
			thread_retire(model, *thread);
		if ((*thread)->is_retired && !(*thread)->refs)
			thread_free(*thread);
		else
			model->threads.items[kept++] = *thread;
	}
	model->threads.count = kept;
	model->swept_ns = model->now_ns;
	model->sweep_at_serial =
		model->thread_serial + MAX(MIN(live, MAX_LIVE_THREADS) / 2, MIN_SWEEP_THREADS);
}

void threads_fini(struct model *model)
{
	vector_foreach(thread, &model->threads)
		thread_free(*thread);
	vector_fini(&model->threads);
}
