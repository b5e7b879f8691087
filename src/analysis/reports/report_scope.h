/* The part of a trace that a report is about. */
#pragma once

#include "analysis/model/model.h"
#include "trace/gaps.h"

typedef VECTOR(int32_t) id_vector;

struct report_scope {
	int64_t begin_ns, end_ns; /* inclusive */
	id_vector pids, tids;	  /* either kind of id will do; with none, every thread */
};

/** A thread as a report remembers it. */
struct thread_label {
	struct task_id tid, pid;
	uint64_t pid_ns;
	char name[THREAD_NAME_BYTES];
};

bool report_scope_has_thread(const struct report_scope *scope, const struct thread *thread);

/** What to ask the coverage about this part. It points into the scope. */
struct coverage_question report_scope_question(const struct report_scope *scope, enum topic topic);

struct thread_label thread_label_of(const struct thread *thread);

/** Tells a thread's process from those that run at the same time, in any container or host. */
static inline uint64_t process_key(const struct thread *thread)
{
	return (thread->pid_ns << 32 | (uint32_t)task_id_shown(thread->process->id)) ^
	       (uintptr_t)thread->host * 0x9e3779b97f4a7c15;
}

/** Cut a stretch of time to the range. False if none of it is there. */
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
