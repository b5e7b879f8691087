/* The state of an export, which viewer_export.c and viewer_scheduling.c share. */
#pragma once

#include "analysis/export/viewer_export.h"
#include "base/id_map.h"
#include "trace/instruments/definitions.h"

enum sched_role {
	SCHED_NONE,
	SCHED_SWITCH,
	SCHED_WAKE,
};

struct task_fields {
	const struct ctf_field *tid, *name, *priority; /* only the first is never NULL */
};

struct plotted_field {
	const char *title;
	const struct ctf_field *value, *key; /* the key may be NULL */
};

/* How the events of one class are exported. */
struct class_use {
	const char **end_names; /* "end_NAME" for each payload field, in case NAME is taken */
	bool has_no_thread;	/* it defines stacks */
	bool is_counter;	/* of tracelight_counter(): a plot, and no instant */
	enum sched_role sched_role;
	struct task_fields prev, next; /* `next` is also the one that is woken */
	const struct ctf_field *prev_state;
	const struct plotted_field *plots;
	size_t plot_count;
};

/** A host, or a container on one: within it, no two threads have one id. */
struct id_space {
	const struct host *host;
	uint64_t pid_ns;
};

struct viewer_export {
	struct viewer *viewer;
	struct model *model;
	const struct report_scope *scope;
	struct arena *arena;
	VECTOR(struct class_use *) classes; /* by index */
	struct definitions definitions;

	struct id_map threads;		   /* the live ones that have been written, by serial */
	VECTOR(struct id_space) id_spaces; /* in order of appearance */
	uint64_t first_pid_ns;
	bool has_other_hosts;
	struct viewer_thread no_thread; /* holds items of no real thread; serial 0 */
	bool has_written_no_thread;
	struct id_map cpus;	       /* the last switch of each */
	const struct host *sched_host; /* a viewer has one set of CPUs */

	bool is_started, was_damaged_at_opening;
	int64_t start_ns, now_ns;
	const struct ctf_event *event; /* NULL before the first and after the last */
	VECTOR(struct viewer_argument) arguments;
};

/** What to add to the ids of the thread's host. */
int32_t host_id_offset(struct viewer_export *export, const struct thread *thread);

/** The id by which the scheduler knows it, where the trace has that. */
static inline int32_t task_id_scheduled(struct task_id id)
{
	return id.kernel != NO_ID ? id.kernel : id.own;
}

static inline bool export_is_in_range(const struct viewer_export *export)
{
	return export->now_ns >= export->scope->begin_ns && export->now_ns <= export->scope->end_ns;
}

/* viewer_scheduling.c */
void scheduling_meet_class(const struct viewer_export *export, const struct ctf_event_class *class,
			   struct class_use *use);
/** False if the event at hand is left to be an instant. */
bool scheduling_take(struct viewer_export *export, const struct class_use *use);
void scheduling_finish(struct viewer_export *export);
