/* A report's scope is the part of the trace that it is about: a range of time, and some threads. */
#pragma once

#include "analysis/facts/facts.h"
#include "trace/gaps.h"

typedef VECTOR(int32_t) id_vector;

struct report_scope {
	int64_t begin_ns, end_ns; /* inclusive */
	id_vector pids, tids;	  /* kernel or namespace ids; if none, every thread */
};

/** What a report keeps of a thread, which the model may free before the report is printed. */
struct thread_label {
	struct task_id tid, pid;
	uint64_t pid_ns;
	char name[THREAD_NAME_BYTES];
};

void report_scope_fini(struct report_scope *scope);

/** Add the ids of "327,328". `name` is that of the option, for the error. */
struct error *id_list_parse(const char *name, const char *text, id_vector *ids);

bool report_scope_has_thread(const struct report_scope *scope, const struct thread *thread);

/** Read the facts that may be in a scope. */
struct error *report_scope_read(const struct report_scope *scope, struct trace_set *set,
				const struct model_observer *observers, size_t count);

/** The question that finds the gaps in coverage within a scope. It points into the scope. */
struct coverage_question report_scope_question(const struct report_scope *scope, enum topic topic);

struct thread_label thread_label_of(const struct thread *thread);

/** Clip a range of time to the scope's. Returns false if they do not overlap. */
static inline bool report_scope_cut(const struct report_scope *scope, int64_t *begin_ns,
				    int64_t *end_ns)
{
	if (*begin_ns > scope->end_ns ||
	    (*begin_ns < scope->begin_ns && *end_ns <= scope->begin_ns))
		return false;
	*begin_ns = MAX(*begin_ns, scope->begin_ns);
	*end_ns = MIN(*end_ns, scope->end_ns);
	return true;
}
