#include "analysis/model/threads/thread_record.h"

struct thread_record thread_record_of(const struct thread *thread)
{
	struct thread_record record = { .serial = thread->serial,
					.pid_ns = thread->pid_ns,
					.id = thread->id,
					.pid = thread->process->id,
					.host_name = thread->host_name,
					.host_number = thread->host_number,
					.is_bystander = thread_is_bystander(thread) };
	memcpy(record.name, thread->name, sizeof(record.name));
	return record;
}

const struct thread *thread_restore(struct restored_thread *out, const struct thread_record *record)
{
	struct thread *thread = &out->thread;
	out->process.id = record->pid;
	thread->process = &out->process;
	thread->serial = record->serial;
	thread->pid_ns = record->pid_ns;
	thread->id = record->id;
	thread->host_name = record->host_name;
	thread->host_number = record->host_number;
	thread->was_bystander = record->is_bystander;
	memcpy(thread->name, record->name, sizeof(thread->name));
	return thread;
}
