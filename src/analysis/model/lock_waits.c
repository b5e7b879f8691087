/* Turns the events of the locks instrument into waits and holds. */
#include "analysis/model/state.h"

#define LOCK_NAME_LIMIT 1000

const char *const lock_kind_names[LOCK_KIND_COUNT] = { "mutex", "rwlock", "condition",
						       "semaphore" };

static struct lock_name *lock_name_of_event(struct model *model)
{
	uint64_t id = number_of(model, FIELD_NAME_ID, 0);
	struct lock_name *name = id_map_get(&model->lock_names, id);
	if (id && !name) {
		name = ARENA_NEW(model->arena, struct lock_name);
		id_map_put(&model->lock_names, id, name);
	}
	return name;
}

void on_lock_name(struct model *model)
{
	struct lock_name *name = lock_name_of_event(model);
	struct ctf_value text = text_of(model, FIELD_NAME);
	if (name && !name->text && text.length)
		name->text =
			arena_strndup(model->arena, text.text, MIN(text.length, LOCK_NAME_LIMIT));
}

static void emit_wait(struct model *model, struct lock_wait *wait)
{
	const struct thread *thread = wait->thread;
	bool has_died = wait->is_unfinished && thread->state == STATE_DEAD;
	wait->end_ns = has_died ? thread->state_since_ns : model->now_ns;
	wait->holder = thread_with_own_id(thread->host, wait->holder_id, thread->pid_ns);
	const struct lock_wait *its_wait =
		wait->holder && wait->is_unfinished ? wait->holder->lock_wait : NULL;
	wait->holder_stack = its_wait ? its_wait->stack : NULL;
	EMIT(model, LOCK_WAIT, wait);
}

static void forget_wait(struct model *model, struct thread *thread)
{
	AUTO_FREE struct lock_wait *wait = TAKE(thread->lock_wait);
	struct lock_wait *first = id_map_get(&model->lock_waits, wait->address), **link = &first;
	while (*link && *link != wait)
		link = &(*link)->next;
	*link = wait->next;
	id_map_put(&model->lock_waits, wait->address, first);
}

void lock_wait_abandon(struct model *model, struct thread *thread)
{
	if (!thread->lock_wait)
		return;
	emit_wait(model, thread->lock_wait);
	forget_wait(model, thread);
}

/* All are emitted before any is forgotten, so that a deadlock's holders are seen to be waiting. */
void lock_waits_abandon(struct model *model, const struct process *process)
{
	AUTO_VECTOR VECTOR(struct thread *) threads = { 0 };
	id_map_foreach(slot, &model->lock_waits)
		for (struct lock_wait *wait = slot->value; wait; wait = wait->next)
			if (!process || wait->thread->process == process)
				vector_push(&threads, (struct thread *)wait->thread);
	vector_foreach(thread, &threads)
		emit_wait(model, (*thread)->lock_wait);
	vector_foreach(thread, &threads)
		forget_wait(model, *thread);
}

void lock_waits_emit_open(struct model *model)
{
	id_map_foreach(slot, &model->lock_waits)
		for (struct lock_wait *wait = slot->value; wait; wait = wait->next)
			emit_wait(model, wait);
}

void on_locks_edge(struct model *model)
{
	model->totals.has_watched_locks = true;
	lock_waits_abandon(model, model->thread->process);
}

static struct lock_wait wait_of_event(struct model *model, enum lock_kind kind)
{
	return (struct lock_wait){
		.thread = model->thread,
		.address = number_of(model, FIELD_LOCK, 0),
		.kind = kind,
		.name = lock_name_of_event(model),
		.stack = model_stack(model, number_of(model, FIELD_STACK_ID, 0)),
		.begin_ns = model_time_before(model, number_of(model, FIELD_DURATION, 0)),
		.holder_id = id_of(model, FIELD_HOLDER),
	};
}

void on_lock_block(struct model *model)
{
	uint64_t kind = number_of(model, FIELD_KIND, LOCK_MUTEX);
	lock_wait_abandon(model, model->thread);
	struct lock_wait *wait = model->thread->lock_wait = NEW(struct lock_wait);
	*wait = wait_of_event(model, kind < LOCK_KIND_COUNT ? kind : LOCK_MUTEX);
	wait->is_unfinished = true;
	wait->next = id_map_get(&model->lock_waits, wait->address);
	id_map_put(&model->lock_waits, wait->address, wait);
}

/* The wait's beginning may be missing, after a loss or in a snapshot. */
static void end_wait(struct model *model, enum lock_kind kind)
{
	struct lock_wait ended = wait_of_event(model, kind), *open = model->thread->lock_wait;
	bool is_same = open && open->address == ended.address;
	if (is_same) {
		open->is_unfinished = false;
		open->begin_ns = ended.begin_ns;
	}
	lock_wait_abandon(model, model->thread);
	if (!is_same)
		emit_wait(model, &ended);
}

void on_lock_wait(struct model *model)
{
	end_wait(model, LOCK_MUTEX);
}

void on_lock_idle(struct model *model)
{
	end_wait(model, LOCK_CONDITION);
}

void on_lock_hold(struct model *model)
{
	const struct thread *thread = model->thread;
	uint64_t address = number_of(model, FIELD_LOCK, 0);
	AUTO_VECTOR VECTOR(const struct lock_wait *) waits = { 0 };
	// Forked processes have different locks at one address, unless they share the memory.
	for (struct lock_wait *wait = id_map_get(&model->lock_waits, address); wait;
	     wait = wait->next) {
		if (wait->thread->process == thread->process ||
		    (wait->holder_id == thread->id.own && wait->thread->pid_ns == thread->pid_ns)) {
			wait->has_met_hold = true;
			// A semaphore counts as a condition until it turns out to have a holder.
			if (wait->kind == LOCK_CONDITION)
				wait->kind = LOCK_SEMAPHORE;
			vector_push(&waits, wait);
		}
	}
	if (!waits.count)
		return;
	struct lock_hold hold = {
		.thread = thread,
		.address = address,
		.stack = model_stack(model, number_of(model, FIELD_STACK_ID, 0)),
		.begin_ns = model_time_before(model, number_of(model, FIELD_DURATION, 0)),
		.end_ns = model->now_ns,
		.wait_count = waits.count,
		.waits_left = waits.count,
	};
	vector_foreach(wait, &waits) {
		hold.waits_left--;
		hold.waiter = (*wait)->thread;
		hold.wait_begin_ns = (*wait)->begin_ns;
		hold.kind = (*wait)->kind;
		hold.name = (*wait)->name;
		EMIT(model, LOCK_HOLD, &hold);
	}
}
