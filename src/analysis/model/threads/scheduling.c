/*
 * Follows context switches, wake-ups and interrupts, which divide each thread's time into intervals
 * of running, waiting for a CPU and being blocked.
 */
#include "analysis/model/state.h"
#include "trace/interrupt_mark.h"

#include <string.h>

/* Bits of prev_state. Those above the low byte only say that the thread was preempted. */
enum {
	TASK_NOT_RUNNABLE = 0xff,
	TASK_UNINTERRUPTIBLE = 2,
	TASK_EXITED = 16 | 32,
	TASK_DEAD = 64,
	TASK_DEAD_OR_IDLE = 128, /* depending on the kernel */
};

const char *softirq_name(int64_t vector)
{
	static const char *const names[] = { "HI",     "TIMER",	  "NET_TX", "NET_RX",  "BLOCK",
					     "IOPOLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	return (uint64_t)vector < ARRAY_SIZE(names) ? names[vector] : NULL;
}

static void emit_interval(struct model *model, const struct thread *thread, bool is_cut)
{
	const struct open_call *call = &thread->call;
	struct interval interval = {
		.thread = thread,
		.state = thread->state,
		.begin_ns = thread->state_since_ns,
		.end_ns = model->now_ns,
		.begin_ties = thread->state_ties,
		.end_ties = is_cut ? NO_EVENT : model->ties,
		.waker = thread->state == STATE_RUNNABLE && thread->was_woken ? &thread->waker
									      : NULL,
		.cpu_serial = thread->cpu ? thread->cpu->serial : 0,
		.call = call->entry ? call->entry->call->public.name : NULL,
		.file = thread_call_file(thread),
		.is_cut = is_cut,
		.cpu = thread->state == STATE_RUNNING && !is_cut ? model_cpu(model) : NO_ID,
	};
	if (is_lost_since(thread->host, IN_KERNEL, interval.begin_ns)) {
		interval.state = STATE_UNKNOWN;
		interval.waker = NULL;
		interval.cpu_serial = 0;
		interval.cpu = NO_ID;
	}
	EMIT(model, STATE, &interval);
}

void thread_emit_state(struct model *model, const struct thread *thread, bool is_cut)
{
	if (thread->state == STATE_DEAD || !thread->has_state)
		return;
	if (model_emits(model, FACT_MICROSTATE))
		thread_emit_microstate(model, thread);
	if (model_emits(model, FACT_STATE))
		emit_interval(model, thread, is_cut);
}

void thread_set_state(struct model *model, struct thread *thread, enum thread_state state)
{
	thread_emit_state(model, thread, false);
	thread->microstate_since_ns = model->now_ns;
	thread->state = state;
	thread->state_since_ns = model->now_ns;
	thread->state_ties = model->ties;
	thread->has_state = true;
	thread->was_woken = false;
	if (unlikely(state == STATE_DEAD)) {
		thread_abandon_work(model, thread);
		thread_set_gone(model, thread, true);
	}
}

/* The scheduler never names a dead thread, so a new thread must have been given its id. */
static struct thread *live_thread_in_field(struct model *model, enum field field)
{
	struct thread *thread = thread_in_field(model, field);
	if (likely(!thread || thread->state != STATE_DEAD))
		return thread;
	thread_retire(model, thread);
	return thread_in_field(model, field);
}

static enum thread_state state_after_switch(const struct thread *thread, int64_t bits)
{
	if (!(bits & TASK_NOT_RUNNABLE))
		return STATE_RUNNABLE;
	bool is_dead =
		bits & TASK_EXITED || bits == TASK_DEAD ||
		(bits == TASK_DEAD_OR_IDLE && (thread->is_exiting || thread->has_called_exit));
	return is_dead ? STATE_DEAD : STATE_BLOCKED;
}

/* The first switch on a CPU says who has been running there all along. */
static void resolve_placeholder(struct model *model, struct thread *placeholder,
				struct thread *thread)
{
	if (placeholder->call.entry)
		call_move(model, placeholder, thread);
	if (placeholder->mode != MODE_UNKNOWN)
		thread->mode = placeholder->mode;
	if (!thread->has_state) {
		thread_set_state(model, thread, STATE_RUNNING);
		thread->state_since_ns = placeholder->state_since_ns;
		thread->state_ties = NO_EVENT;
	}
	thread_retire(model, placeholder);
}

/*
 * A recording of some processes has only the switches that involve one of their threads. CTF does
 * not say which processes those are, so this collects the evidence for thread_is_bystander().
 */
static void infer_scope(struct model *model, struct thread *prev, struct thread *next)
{
	struct thread *expected = model->cpu->current;
	prev->has_own_switch |= !next->is_followed;
	next->has_own_switch |= !prev->is_followed;
	if (!expected || expected == prev || expected->is_retired)
		return;
	if (!is_lost_since(model->host, IN_KERNEL, model->cpu->switched_ns))
		expected->has_missing_switch = model->host->has_missing_switch = true;
}

static bool was_last_switched(const struct thread *thread, enum last_switch how)
{
	return thread->last_switch == how &&
	       !is_lost_since(thread->host, IN_KERNEL, thread->last_switch_ns);
}

static void note_switch(const struct model *model, struct thread *thread, enum last_switch how)
{
	thread->last_switch = thread->is_followed ? how : SWITCH_UNKNOWN;
	thread->last_switch_ns = model->now_ns;
}

/*
 * A switch that contradicts the model's state shows that an earlier one is missing, so the states
 * that depended on it become unknown. Some kernels drop switches without counting them as lost, so
 * they are counted here.
 */
static void correct_for_missed_switches(struct model *model, struct thread *prev,
					struct thread *next)
{
	struct thread *expected = model->cpu->current;
	bool has_missed_arrival = was_last_switched(prev, SWITCHED_OUT);
	prev->missed_switches += has_missed_arrival;
	next->missed_switches += was_last_switched(next, SWITCHED_IN);
	if (expected && expected != prev && expected->state == STATE_RUNNING &&
	    (expected->cpu == model->cpu || !expected->cpu)) {
		// One switch may have taken it off and put `prev` on.
		if (expected != next && was_last_switched(expected, SWITCHED_IN))
			expected->missed_switches += !has_missed_arrival;
		expected->last_switch = SWITCH_UNKNOWN;
		expected->state = STATE_UNKNOWN;
		expected->cpu = NULL;
	}
	if (prev->state != STATE_RUNNING)
		prev->state = STATE_UNKNOWN;
	if (next->state == STATE_RUNNING)
		next->state = STATE_UNKNOWN;
	prev->cpu = !expected || expected == prev ? model->cpu : NULL;
	note_switch(model, prev, SWITCHED_OUT);
	note_switch(model, next, SWITCHED_IN);
}

void thread_seen_off_cpu(struct model *model, struct thread *thread)
{
	const struct binding *binding = model->binding;
	// Samples can come late, but a system call shows that the switch to its thread is missing.
	if (binding->call && binding->has_thread_ids && thread->state != STATE_DEAD) {
		thread->state = STATE_UNKNOWN;
		thread->cpu = NULL;
	}
	if (thread->state == STATE_UNKNOWN && !binding->is_dump)
		thread_set_state(model, thread, STATE_RUNNING);
}

/*
 * A preempted thread waits for the CPU that it had, until it gets that back or an idle one takes
 * it. But the kernel's `migration` threads preempt one only to queue it elsewhere.
 */
static bool stays_queued(const struct thread *prev, const struct thread *next)
{
	return prev->state == STATE_RUNNABLE && !starts_with(next->name, "migration/");
}

bool host_is_partly_traced(const struct host *host)
{
	return host->has_missing_switch || (host->has_dump && !host->has_dumped_kernel_thread);
}

void on_switch(struct model *model)
{
	struct cpu *cpu = model->cpu;
	struct thread *prev = thread_in_field(model, FIELD_PREV_TID);
	struct thread *next = live_thread_in_field(model, FIELD_NEXT_TID);
	if (!prev || !next)
		return;
	if (unlikely(cpu->placeholder && !cpu->placeholder->is_retired))
		resolve_placeholder(model, cpu->placeholder, prev);
	infer_scope(model, prev, next);
	correct_for_missed_switches(model, prev, next);

	thread_set_name(prev, text_of(model, FIELD_PREV_NAME));
	thread_set_name(next, text_of(model, FIELD_NEXT_NAME));
	thread_set_state(model, prev,
			 state_after_switch(prev, number_of(model, FIELD_PREV_STATE, 0)));
	prev->is_uninterruptible = number_of(model, FIELD_PREV_STATE, 0) & TASK_UNINTERRUPTIBLE;
	prev->cpu = stays_queued(prev, next) ? cpu : NULL;
	next->cpu = next->cpu ?: cpu;
	thread_set_state(model, next, STATE_RUNNING);
	next->cpu = cpu;
	next->has_early_waker = false;

	thread_set_ref(&cpu->current, next);
	// In another container, the same ids are another thread's.
	for (int domain = 0; domain < DOMAIN_COUNT; domain++)
		thread_set_ref(&cpu->latest[domain].thread, NULL);
	cpu->switched_ns = model->now_ns;
	cpu->interrupt_depth = 0;
	model->thread = next;
}

bool is_class_of_interrupts(const struct ctf_event_class *class)
{
	return class->emf_uri && strcmp(class->emf_uri, INTERRUPT_MODEL_URI) == 0;
}

static struct waker waker_of_event(const struct model *model)
{
	const struct cpu *cpu = model->cpu;
	const struct thread *thread = model->thread;
	struct waker waker = { .id = { NO_ID, NO_ID } };
	if (cpu->interrupt_depth) {
		const struct interrupt *interrupt = &cpu->interrupts[cpu->interrupt_depth - 1];
		if (interrupt->mode == MODE_SOFTIRQ)
			snprintf(waker.name, sizeof(waker.name), "softirq %s",
				 softirq_name(interrupt->vector) ?: "?");
		else
			snprintf(waker.name, sizeof(waker.name), "irq %d %.15s",
				 (int)interrupt->vector, interrupt->name);
	} else if (thread->id.kernel == 0 || is_class_of_interrupts(model->event->class)) {
		strcpy(waker.name, "interrupt"); // on an idle CPU, nothing else runs
	} else if (task_id_shown(thread->id) != NO_ID) {
		waker = (struct waker){ .serial = thread->serial, .id = thread->id };
		memcpy(waker.name, thread->name, sizeof(waker.name));
	}
	return waker;
}

/*
 * sched_waking comes from the waker, and can precede the switch that puts the thread to sleep.
 * sched_wakeup follows both, but often from the woken thread's CPU, so it tells less of who.
 */
static void wake(struct model *model, bool is_from_waker)
{
	struct thread *thread = live_thread_in_field(model, FIELD_TID);
	if (!thread)
		return;
	thread->is_followed = true;
	thread_set_name(thread, text_of(model, FIELD_NAME));
	if (thread->state == STATE_RUNNABLE)
		return;
	if (is_from_waker || !thread->has_early_waker)
		thread->waker = waker_of_event(model);
	thread->has_early_waker = is_from_waker && thread->state == STATE_RUNNING;
	if (thread->state != STATE_RUNNING && model->host->has_switches) {
		thread_set_state(model, thread, STATE_RUNNABLE);
		thread->was_woken = true;
	}
}

void on_waking(struct model *model)
{
	wake(model, true);
}

void on_wakeup(struct model *model)
{
	wake(model, false);
}

void on_sleep(struct model *model)
{
	const struct sleep sleep = {
		.thread = model->thread,
		.begin_ns = model_time_before(model, number_of(model, FIELD_DURATION, 0)),
		.end_ns = model->now_ns,
		.stack = model_stack(model, number_of(model, FIELD_STACK_ID, 0)),
	};
	EMIT(model, SLEEP, &sleep);
}

/* Neither kind nests in itself, nor a softirq in an IRQ, which mends the stack after a loss. */
static void enter_interrupt(struct model *model, enum thread_mode mode)
{
	struct cpu *cpu = model->cpu;
	bool is_nested =
		mode == MODE_IRQ && cpu->interrupt_depth && cpu->interrupts[0].mode == MODE_SOFTIRQ;
	struct interrupt *interrupt = &cpu->interrupts[is_nested];
	struct ctf_value name = text_of(model, FIELD_NAME);
	cpu->interrupt_depth = is_nested + 1;
	*interrupt =
		(struct interrupt){ .mode = mode, .vector = number_of(model, FIELD_VECTOR, -1) };
	if (name.length)
		memcpy(interrupt->name, name.text, MIN(name.length, sizeof(interrupt->name) - 1));
}

void on_irq(struct model *model)
{
	enter_interrupt(model, MODE_IRQ);
}

void on_softirq(struct model *model)
{
	enter_interrupt(model, MODE_SOFTIRQ);
}

void on_interrupt_end(struct model *model)
{
	model->cpu->interrupt_depth -= model->cpu->interrupt_depth > 0;
}
