#include "print/reports/events/glossary.h"

#include "base/compiler.h"
#include "base/pattern.h"

#include <string.h>

/* Names are patterns, with `|` between alternatives. The first row that matches counts. */
struct entry {
	const char *event, *name, *meaning;
};

#define CALLS "syscall_*|compat_syscall_*|sys_*|compat_sys_*|exit_syscall"

static const struct entry contexts[] = {
	{ "*", "cpu_id", "the CPU on which the event was recorded" },
	{ "*", "pid", "process id, as the host sees it" },
	{ "*", "tid", "thread id, as the host sees it" },
	{ "*", "ppid", "parent's process id, as the host sees it" },
	{ "*", "vpid", "process id, as seen inside its own pid namespace (container)" },
	{ "*", "vtid", "thread id, as seen inside its own pid namespace (container)" },
	{ "*", "vppid", "parent's process id, as seen inside the pid namespace" },
	{ "*", "procname", "the thread's name, at most 15 bytes" },
	{ "*", "pthread_id", "the thread's pthread_t" },
	{ "*", "ip", "address of the tracepoint in the program" },
	{ "*", "prio",
	  "kernel priority minus 100: 20 is normal, lower runs first, negative is real-time" },
	{ "*", "nice", "nice value, from -20 (favoured) to 19" },
	{ "*", "hostname", "host name in the thread's UTS namespace" },
	{ "*", "*_ns", "inode number that identifies the thread's namespace of this kind" },
	{ "*", "uid|euid|suid|gid|egid|sgid",
	  "user or group id (e: effective, s: saved), as the host sees it" },
	{ "*", "vuid|veuid|vsuid|vgid|vegid|vsgid",
	  "user or group id (e: effective, s: saved) in its user namespace" },
	{ "*", "interruptible", "whether interrupts were enabled" },
	{ "*", "preemptible", "whether the kernel could be preempted" },
	{ "*", "need_reschedule", "whether the thread was due to give up the CPU" },
	{ "*", "migratable", "whether the thread could move to another CPU" },
	{ "*", "callstack_*", "return addresses, innermost first" },
	{ "*", "perf_thread_*",
	  "running total of this counter for the thread; subtract two events to get a cost" },
	{ "*", "perf_*",
	  "running total of this counter on the CPU; subtract two events of one CPU to get a cost" },
	{ "*", "app_*", "a context that the application supplies" },
};

static const struct entry events[] = {
	{ "syscall_entry_*|compat_syscall_entry_*|sys_*|compat_sys_*", "*",
	  "a system call begins; the fields are its arguments (see its page in man 2)" },
	{ "syscall_exit_*|compat_syscall_exit_*|exit_syscall", "*",
	  "a system call returns; it took the time since the same thread's last entry" },
	{ "sched_switch", "*", "the CPU stops running one thread and starts another" },
	{ "sched_waking|sched_wakeup|sched_wakeup_new", "*", "a thread is made ready to run" },
	{ "sched_migrate_task", "*", "a thread moves to another CPU" },
	{ "sched_process_fork", "*", "a process or thread is created" },
	{ "sched_process_exec", "*", "a process starts another program" },
	{ "sched_process_exit", "*", "a thread ends" },
	{ "sched_process_free", "*", "the kernel releases an ended thread" },
	{ "sched_stat_*", "*", "the scheduler accounts for a thread's time" },
	{ "irq_handler_*", "*", "a hardware interrupt's handler begins or ends" },
	{ "*softirq_*", "*", "deferred interrupt work is requested, begins or ends" },
	{ "*timer_*", "*", "a kernel timer is set, cancelled or fires" },
	{ "block_*", "*", "a step of a disk request" },
	{ "signal_*", "*", "a signal is sent or delivered" },
	{ "lttng_statedump_*|lttng_ust_statedump:*", "*",
	  "the state of things when recording began, not something that happened then" },
	{ "lttng_ust_lib:*|lttng_ust_dl:*", "*", "a shared library is loaded or unloaded" },
	{ "lttng_ust_tracef:*|lttng_ust_tracelog:*|user_generic:*", "*",
	  "a message from the program" },
	{ "lttng_ust_libc:*", "*", "a call to the memory allocator" },
	{ "lttng_ust_pthread:*", "*", "a mutex is requested, acquired or released" },
	{ "lttng_ust_cyg_profile*", "*", "a function is entered or left" },
};

static const struct entry fields[] = {
	{ CALLS, "ret", "the result; from -4095 to -1 it is minus an errno" },
	{ CALLS, "fd|fd_in|fd_out|in_fd|out_fd|oldfd|newfd|epfd|sockfd", "a file descriptor" },
	{ CALLS, "dfd|dirfd|olddfd|newdfd",
	  "the folder that a relative path starts from; -100 is the current one" },
	{ CALLS, "filename|pathname|path|oldname|newname", "a path, as the program gave it" },
	{ CALLS, "count|len|length|size", "the amount asked for, usually in bytes" },
	{ CALLS, "buf|ubuf|buff|statbuf|addr",
	  "an address in the program's memory, not the data there" },
	{ CALLS, "off_in|off_out", "address of a file offset; 0 means the file's own position" },
	{ CALLS, "offset|pos", "a position in the file" },
	{ CALLS, "flags|prot", "option bits" },
	{ CALLS, "mode", "permission or access bits" },
	{ CALLS, "*", "the call's argument of this name" },
	{ "sched_*", "prev_state",
	  "why the previous thread stopped: 0 still runnable, 1 asleep, 2 in uninterruptible wait" },
	{ "sched_*", "prev_comm|prev_tid", "the thread that stops running" },
	{ "sched_*", "next_comm|next_tid",
	  "the thread that starts running; tid 0 means that the CPU is idle" },
	{ "sched_*", "*prio", "kernel priority minus 100: 20 is normal, lower runs first" },
	{ "sched_*", "parent_*", "of the thread that creates" },
	{ "sched_*", "child_*", "of the new thread" },
	{ "sched_*", "comm|tid", "the thread concerned, which need not be the one running" },
	{ "sched_*", "target_cpu|dest_cpu", "the CPU on which it will run" },
	{ "sched_*", "runtime|vruntime|delay", "nanoseconds" },
	{ "irq_*", "irq", "interrupt line" },
	{ "*softirq_*", "vec",
	  "kind of work: 1 timer, 2 network send, 3 network receive, 4 block, 7 scheduler, 9 RCU" },
	{ "block_*", "dev", "device number: major << 20 | minor" },
	{ "block_*", "sector|nr_sector", "in units of 512 bytes" },
	{ "signal_*", "sig", "signal number" },
	{ "lttng_ust_*", "baddr", "address at which the file is loaded" },
	{ "lttng_ust_*", "memsz", "bytes that it takes in memory" },
	{ "lttng_ust_*", "build_id", "identifies the exact build, to find its symbols" },
	{ "lttng_ust_*", "msg", "the formatted message" },
	{ "lttng_ust_cyg_profile*", "addr", "address of the function" },
	{ "lttng_ust_cyg_profile*", "call_site", "address from which it was called" },
};

static bool any_matches(const char *alternatives, const char *text)
{
	for (const char *at = alternatives; *at;) {
		char pattern[64] = "";
		size_t length = strcspn(at, "|");
		memcpy(pattern, at, MIN(length, sizeof(pattern) - 1));
		if (pattern_matches(pattern, text, strlen(text)))
			return true;
		at += length + (at[length] == '|');
	}
	return false;
}

static const char *look_up(const struct entry *entries, size_t count, const char *event,
			   const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (any_matches(entries[i].event, event) && any_matches(entries[i].name, name))
			return entries[i].meaning;
	return NULL;
}

const char *glossary_context(const char *name)
{
	return look_up(contexts, ARRAY_SIZE(contexts), "", name);
}

const char *glossary_event(const char *name)
{
	return look_up(events, ARRAY_SIZE(events), name, "");
}

const char *glossary_field(const char *event, const char *name)
{
	return look_up(fields, ARRAY_SIZE(fields), event, name);
}
