/*
 * Exports context switches and wake-ups. A recording of some processes lacks the switches between
 * all others, and a viewer expects every one. So a thread that was not traced, or not asked for, is
 * written as the idle thread.
 */
#include "analysis/export/viewer_state.h"
#include "ctf/metadata/handle.h"

/* LTTng records the kernel's priority minus this. */
#define PRIORITY_OFFSET 100

enum {
	TASK_SLEEPING = 1,
	TASK_STATE_BITS = 0x7f, /* those that all kernels agree on */
	TASK_IDLE = 0x80,
};

static const struct viewer_task idle = { .priority = 120, .name = "swapper" };

static const struct ctf_field *find_field(const struct ctf_event_class *class, const char *prefix,
					  const char *name, enum ctf_kind kind)
{
	AUTO_FREE char *full = xasprintf("%s%s", prefix, name);
	const struct ctf_field *field = ctf_payload_field(class, full);
	return field && field->kind == kind ? field : NULL;
}

static bool find_task(const struct ctf_event_class *class, const char *prefix,
		      struct task_fields *task)
{
	*task = (struct task_fields){ find_field(class, prefix, "tid", CTF_INTEGER),
				      find_field(class, prefix, "comm", CTF_TEXT),
				      find_field(class, prefix, "prio", CTF_INTEGER) };
	return task->tid;
}

static bool is_declared_beside(const struct ctf_event_class *class, const char *name)
{
	vector_foreach(other, &class->stream_class->events)
		if (strcmp(ctf_event_class_name(*other), name) == 0)
			return true;
	return false;
}

void scheduling_meet_class(const struct viewer_export *export, const struct ctf_event_class *class,
			   struct class_use *use)
{
	const char *name = ctf_event_class_name(class);
	bool wakes =
		strcmp(name, "sched_waking") == 0 || strcmp(name, "sched_wakeup_new") == 0 ||
		(strcmp(name, "sched_wakeup") == 0 && !is_declared_beside(class, "sched_waking"));
	// A thread that is woken and then left out would seem to wait for ever.
	bool shows_all = !export->scope->pids.count && !export->scope->tids.count;
	use->prev_state = find_field(class, "prev_", "state", CTF_INTEGER);
	if (strcmp(name, "sched_switch") == 0 && find_task(class, "prev_", &use->prev) &&
	    find_task(class, "next_", &use->next))
		use->sched_role = SCHED_SWITCH;
	else if (wakes && export->viewer->wake && shows_all &&
		 is_declared_beside(class, "sched_switch") && find_task(class, "", &use->next))
		use->sched_role = SCHED_WAKE;
}

static struct viewer_task task_in(const struct ctf_event *event, const struct task_fields *fields,
				  int32_t id_offset)
{
	int64_t tid = ctf_event_value(event, fields->tid)->i;
	if (tid <= 0 || tid >= CPUS_ID)
		return idle;
	struct viewer_task task = { .tid = (int32_t)tid + id_offset, .priority = idle.priority };
	if (fields->priority)
		task.priority =
			(int16_t)ctf_event_value(event, fields->priority)->i + PRIORITY_OFFSET;
	const struct ctf_value *name = fields->name ? ctf_event_value(event, fields->name) : NULL;
	if (name && name->length)
		memcpy(task.name, name->text, MIN(name->length, sizeof(task.name) - 1));
	return task;
}

static void switch_to(struct viewer_export *export, struct viewer_switch *last,
		      struct viewer_task next, int64_t prev_state)
{
	if (!last->next.tid && !next.tid)
		return;
	*last = (struct viewer_switch){ .cpu = last->cpu,
					.time_ns = MIN(export->now_ns, export->scope->end_ns),
					.prev_since_ns = last->time_ns,
					.prev = last->next,
					.next = next,
					.prev_state = prev_state };
	export->viewer->context_switch(export->viewer, last);
}

static void take_switch(struct viewer_export *export, const struct class_use *use, uint32_t cpu,
			int32_t id_offset)
{
	struct viewer_switch *last = id_map_get(&export->cpus, cpu);
	if (!last) {
		last = ARENA_NEW(export->arena, struct viewer_switch);
		*last = (struct viewer_switch){ .cpu = cpu, .next = idle };
		id_map_put(&export->cpus, cpu, last);
	}
	const struct ctf_event *event = export->event;
	struct viewer_task prev = task_in(event, &use->prev, id_offset);
	int64_t state = 0;
	if (prev.tid && prev.tid == last->next.tid) {
		last->next = prev; // it has the name from after an exec
		state = use->prev_state ? ctf_event_value(event, use->prev_state)->i : 0;
	}
	const struct thread *next = model_thread(export->model);
	bool is_shown = export_is_in_range(export) && !thread_is_bystander(next) &&
			report_scope_has_thread(export->scope, next);
	switch_to(export, last, is_shown ? task_in(event, &use->next, id_offset) : idle,
		  state & TASK_IDLE ? TASK_SLEEPING : state & TASK_STATE_BITS);
}

bool scheduling_take(struct viewer_export *export, const struct class_use *use)
{
	const struct thread *thread = model_thread(export->model);
	int32_t cpu = model_cpu(export->model), id_offset = host_id_offset(export, thread);
	export->sched_host = export->sched_host ?: thread->host;
	if (cpu == NO_ID || thread->host != export->sched_host)
		return false;
	if (use->sched_role == SCHED_SWITCH) {
		take_switch(export, use, cpu, id_offset);
	} else if (export_is_in_range(export)) {
		const struct viewer_switch *last = id_map_get(&export->cpus, cpu);
		bool has_waker = last && !is_class_of_interrupts(export->event->class);
		const struct viewer_wake wake = { cpu, export->now_ns,
						  has_waker ? last->next.tid : 0,
						  task_in(export->event, &use->next, id_offset) };
		export->viewer->wake(export->viewer, &wake);
	}
	return true;
}

void scheduling_finish(struct viewer_export *export)
{
	id_map_foreach(slot, &export->cpus)
		switch_to(export, slot->value, idle, 0);
}
