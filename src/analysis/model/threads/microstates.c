/*
 * Divides a thread's time into microstates: exactly from the kernel's events, or roughly from the
 * samples of the microstates instrument.
 */
#include "analysis/model/state.h"

static enum microstate microstate_of(const struct thread *thread)
{
	const struct open_call *call = &thread->call;
	if (thread->state == STATE_RUNNABLE)
		return MICROSTATE_CPU_WAIT;
	if (thread->is_in_page_fault)
		return MICROSTATE_PAGE_FAULT;
	if (thread->state == STATE_RUNNING)
		return call->entry || thread->mode == MODE_SYSCALL ? MICROSTATE_SYSTEM
								   : MICROSTATE_USER;
	struct blocking_call blocking_call = { .call = thread->mode == MODE_SYSCALL ? "" : NULL,
					       .is_uninterruptible = thread->is_uninterruptible };
	if (call->entry) {
		const struct ctf_value *arguments = call->arguments.values;
		blocking_call.call = call->entry->call->public.name;
		blocking_call.second = number_in(call->entry, arguments, FIELD_OPERATION, 0);
		blocking_call.third = number_in(call->entry, arguments, FIELD_EXPECTED_VALUE, 0);
	}
	return microstate_while_blocked(&blocking_call);
}

void thread_emit_microstate(struct model *model, const struct thread *thread)
{
	int64_t begin_ns = MAX(thread->state_since_ns, thread->microstate_since_ns);
	if (!thread->host->has_calls || !thread->has_state || thread->state == STATE_UNKNOWN ||
	    thread->state == STATE_DEAD || is_lost_since(thread->host, IN_KERNEL, begin_ns))
		return;
	// It has been in some call since before the trace began.
	if (thread->state == STATE_BLOCKED && thread->mode == MODE_UNKNOWN &&
	    !thread->is_in_page_fault)
		return;
	const struct microstate_stretch stretch = { .thread = thread,
						    .begin_ns = begin_ns,
						    .end_ns = model->now_ns,
						    .state = microstate_of(thread),
						    .is_in_page_fault = thread->is_in_page_fault };
	EMIT(model, MICROSTATE, &stretch);
}

void thread_change_mode(struct model *model, struct thread *thread)
{
	// If it was not thought to be running, a switch is missing, and the time is unknown.
	if (thread->state == STATE_RUNNING)
		thread_emit_microstate(model, thread);
	thread->microstate_since_ns = model->now_ns;
	thread->is_in_page_fault = false;
}

void on_page_fault(struct model *model)
{
	thread_change_mode(model, model->thread);
	model->thread->is_in_page_fault = true;
}

void on_page_fault_end(struct model *model)
{
	thread_change_mode(model, model->thread);
}

void on_microstate_sample(struct model *model)
{
	// `since_ns` is a reading of the event's own clock.
	uint64_t age_ns = model->event->cycles - number_of(model, FIELD_SINCE, 0);
	struct microstate_stretch stretch = { .thread = model->thread,
					      .end_ns = model_time_before(model, age_ns),
					      .is_sampled = true };
	uint64_t period_ns = number_of(model, FIELD_PERIOD, 0);
	for (stretch.state = 0; stretch.state < MICROSTATE_COUNT; stretch.state++) {
		double percent = real_of(model, FIELD_PERCENTAGES + stretch.state);
		double left_ns =
			(double)MIN(elapsed_ns(stretch.end_ns, model->now_ns), INT64_MAX / 2);
		if (!(percent > 0))
			continue;
		stretch.begin_ns = stretch.end_ns;
		stretch.end_ns +=
			(int64_t)MIN((double)period_ns * MIN(percent, 100) / 100, left_ns);
		EMIT(model, MICROSTATE, &stretch);
	}
}
