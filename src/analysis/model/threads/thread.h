/*
 * Threads and processes, as the model knows them at the latest event. Observers read these
 * structures during their callbacks, and must copy what they want to keep.
 *
 * The model "retires" a thread when it stops tracking it: because it has ended, its id has been
 * reused, or the trace is over. A "placeholder" is a thread with no ids, which gets the events
 * whose thread the trace does not name.
 */
#pragma once

#include "analysis/model/kept_event.h"
#include "base/vector.h"

enum {
	NO_ID = -1,
	THREAD_NAME_BYTES = 32,
};

/** A thread's or process's two ids, which differ inside a container. Either can be NO_ID. */
struct task_id {
	int32_t kernel; /* in the first pid namespace: tid, pid */
	int32_t own;	/* in the task's own: vtid, vpid */
};

/** The id by which the program knows itself, failing that the kernel's. */
static inline int32_t task_id_shown(struct task_id id)
{
	return id.own != NO_ID ? id.own : id.kernel;
}

static inline bool task_id_is(struct task_id id, int32_t number)
{
	return id.own == number || id.kernel == number;
}

enum thread_mode {
	MODE_UNKNOWN,
	MODE_USER,
	MODE_SYSCALL,
	MODE_TRAP,
	MODE_IRQ,
	MODE_SOFTIRQ,
};

enum thread_state {
	STATE_UNKNOWN,
	STATE_RUNNING,
	STATE_RUNNABLE, /* waiting for a CPU */
	STATE_BLOCKED,
	STATE_DEAD,
};

/* A thread's last context switch. It is kept only if all its switches should be in the trace. */
enum last_switch {
	SWITCH_UNKNOWN,
	SWITCHED_IN,
	SWITCHED_OUT,
};

/* Values of the `type` and `status` fields of lttng_statedump_process_state. */
enum {
	DUMPED_KERNEL_THREAD = 1,
	DUMPED_ZOMBIE = 4,
	DUMPED_ASLEEP = 5,
};

/** The thread or interrupt that ended a sleep. */
struct waker {
	uint64_t serial;	      /* of the thread; 0 for an interrupt */
	struct task_id id;	      /* of the thread */
	char name[THREAD_NAME_BYTES]; /* empty if the trace does not tell who */
};

/** A program or library in a process's memory. */
struct image {
	uint64_t start, size;
	struct image_file *file;
};

struct process {
	struct task_id id, parent;
	char *executable; /* as given to exec; NULL if unknown */

	/* Private to the model. */
	const struct host *host;
	uint32_t thread_count, gone_count, retired_count; /* of its threads in memory */
	bool has_exited, has_called_exec;
	VECTOR(struct descriptor_page *) descriptor_pages;
	VECTOR(struct image) images;
};

/** The system call that a thread is in. */
struct open_call {
	const struct binding *entry; /* NULL if it is in none */
	int64_t begin_ns;
	uint32_t begin_ties;
	struct open_file *file; /* may be set with no entry, by a pack's state dump */
	struct kept_event arguments;
	bool is_applied; /* an earlier event has already applied this fork or exec */
};

struct thread {
	struct task_id id; /* both NO_ID in a placeholder */
	uint64_t pid_ns;   /* 0 if unknown */
	uint64_t serial;   /* from 1; never reused, unlike ids */
	struct process *process;
	char name[THREAD_NAME_BYTES]; /* filled up with zeros */
	const char *host_name;	      /* NULL if the trace does not say */
	uint32_t host_number;

	/* The rest is only for observers of the model itself: the store does not keep it. */
	char *brand; /* the name that a thread_brand event gave it, or NULL */
	enum thread_state state;
	enum thread_mode mode; /* interrupts aside, which are a CPU's: see model_mode() */
	bool is_exiting;

	/* Private to the model. */
	bool is_duplicate, is_in_page_fault;
	bool was_bystander; /* only in a restored thread, which has no `host` */
	uint32_t missed_switches;
	struct lock_wait *lock_wait; /* its open wait, if locks are observed; or NULL */
	bool has_run_code, has_parent, has_called_exit, is_retired;
	bool is_gone; /* it has exited or is retired, so it keeps no process alive */
	bool has_java_samples;
	bool is_followed; /* it was dumped, forked, woken or ran code: see thread_is_bystander() */
	bool has_own_switch;	 /* it switched with a thread that is not followed */
	bool has_missing_switch; /* it left a CPU with no event */
	bool has_state;		 /* its first interval has begun */
	bool has_early_waker;	 /* it was woken before it was off its CPU */
	bool was_woken; /* it is runnable because of that, and not because it was preempted */
	bool is_uninterruptible; /* as of when it last blocked */
	enum last_switch last_switch;
	int64_t last_switch_ns;
	/* Where it runs or was preempted; NULL if that is unknown, or it has slept since. */
	const struct cpu *cpu;
	int32_t ns_level;
	uint32_t refs;	     /* see thread_set_ref() */
	uint32_t state_ties; /* of the event that began its state */
	int64_t state_since_ns, microstate_since_ns, last_seen_ns;
	struct host *host;
	struct thread *next_with_own_id;
	struct waker waker;
	struct open_call call;
	struct open_span *spans, *functions; /* the innermost of each */
};

/** A key that tells a thread's process from all others alive, in any container or host. */
static inline uint64_t process_key(const struct thread *thread)
{
	return (thread->pid_ns << 32 | (uint32_t)task_id_shown(thread->process->id)) ^
	       thread->host_number * 0x9e3779b97f4a7c15;
}

/** For thread_is_bystander(). */
bool host_is_partly_traced(const struct host *host);

/**
 * A recording of some processes also sees other threads, when they switch to or from one that is
 * followed. Those are "bystanders", and the rest of their switches are missing.
 */
static inline bool thread_is_bystander(const struct thread *thread)
{
	if (likely(thread->is_followed))
		return false;
	if (!thread->host)
		return thread->was_bystander;
	return (!thread->has_own_switch || thread->has_missing_switch) &&
	       host_is_partly_traced(thread->host);
}

/** A text that is the same for all the traces of one boot of a machine, and for no others. */
const char *host_key(const struct ctf_metadata *metadata);

/** One of the traces of its host: the same for all threads there. */
const struct ctf_trace *thread_host_trace(const struct thread *thread);

/** The address of the innermost function that it has entered, or 0. */
uint64_t thread_function(const struct thread *thread);

/** The name of the file that its present system call works on, or NULL. */
const char *thread_call_file(const struct thread *thread);

/** The name of what a descriptor refers to. NULL if unknown, as it is after lost kernel events. */
const char *process_file_name(const struct process *process, int64_t fd);
bool process_fd_closes_on_exec(const struct process *process, int64_t fd);

/** One more than the highest descriptor that may be known. */
int64_t process_fd_limit(const struct process *process);

/** Whether such a name is a file's, and not that of a socket, pipe or the like. */
bool is_file_path(const char *name);
