/*
 * The model's threads change and are freed. A thread record is a copy of what a fact may say of its
 * thread, which can be kept, and turned back into a thread for an observer.
 */
#pragma once

#include "analysis/model/threads/thread.h"

#include <string.h>

struct thread_record {
	uint64_t serial, pid_ns;
	struct task_id id, pid;
	const char *host_name;
	uint32_t host_number, is_bystander;
	char name[THREAD_NAME_BYTES];
};

struct thread_record thread_record_of(const struct thread *thread);

/** Whether a record, which was made from some thread, is true of this one. */
static inline bool thread_record_is_of(const struct thread_record *record,
				       const struct thread *thread)
{
	return record->serial == thread->serial && record->pid_ns == thread->pid_ns &&
	       memcmp(&record->id, &thread->id, sizeof(record->id)) == 0 &&
	       memcmp(&record->pid, &thread->process->id, sizeof(record->pid)) == 0 &&
	       record->is_bystander == thread_is_bystander(thread) &&
	       memcmp(record->name, thread->name, sizeof(record->name)) == 0;
}

struct restored_thread {
	struct thread thread;
	struct process process;
};

/** Set the members that the record has, in a structure that began zeroed. */
const struct thread *thread_restore(struct restored_thread *out,
				    const struct thread_record *record);
