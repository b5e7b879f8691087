/*
 * The structures that the kernel's BPF programs share with the recorder: settings, per-CPU state,
 * and the records of system calls. As in inprocess/ring/layout.h, a record's "slots" are its fields
 * of fixed size, and its "pieces" are the strings and arrays that follow them.
 */
#pragma once

#include "inprocess/ring/layout.h"

#include <stddef.h>

/* The kernel's PID_MAX_LIMIT. */
#define PID_LIMIT (4 << 20)

enum tracee_state {
	TRACEE_NO,
	TRACEE_RECORDER,
	TRACEE_UNTIL_EXEC, /* the recorder's child, which is not yet the command */
	TRACEE_YES,
};

#define COUNTER_LIMIT 8

/* In the preempt count, as include/linux/preempt.h has it. */
#define SERVING_SOFTIRQ 0x00000100

/* See interrupt_context(). */
struct preempt_count_layout {
	int32_t distance;	 /* from a CPU's run queue; 0 if it cannot be found */
	uint32_t interrupt_bits; /* in an NMI, a hardware interrupt, or a softirq's handler */
};

/* Fixed when the programs are loaded, so the verifier drops the code that they rule out. */
struct kernel_settings {
	uint32_t subbuf_shift;
	uint32_t count_shift;
	uint32_t overwrites;
	uint32_t traces_all;
	uint32_t counter_count; /* their values start each record's body */
	uint32_t cpu_count;
	uint32_t audits_tracepoints; /* see audit_tracepoint() */
	struct preempt_count_layout preempt_count;
};

/* A power of two, above the kernel's NR_SOFTIRQS. */
#define SOFTIRQ_LIMIT 16

struct kernel_ring {
	/* Or each softirq of one CPU would take the line with the next CPU's head from it. */
	_Alignas(64) struct ring ring;
	/* The position after the last record, plus a hash of who wrote it. */
	uint64_t mark;
	uint32_t has_subbufs; /* a CPU that was offline at the start has none, and counts losses */
	uint32_t first_subbuf;
	uint64_t unaudited_runs;  /* see audit_tracepoint() */
	uint64_t fault_counts[3]; /* see page_fault() */
	uint16_t was_fault_in_scope;
	/* See count_missed_switch(). */
	uint16_t was_running_in_scope;
	uint32_t missed_switches;
	uint64_t running_task;
	/* See is_interrupt_work(). */
	int32_t softirq_raisers[SOFTIRQ_LIMIT]; /* by vector: the thread that raised it, or 0 */
	uint32_t is_softirq_own; /* the one that began last is the running thread's work */
};

/*
 * Who wrote the records that follow an announcement. Only as much of it is written as the contexts
 * and filters need.
 */
struct kernel_identity {
	int32_t pid, tid;
	int32_t vpid, vtid;
	char name[16];

	int32_t ppid, vppid;
	int32_t prio, nice;
	uint32_t pid_ns, reserved;

	uint32_t uids[3], gids[3]; /* real, effective, saved */
	uint32_t vuids[3], vgids[3];
	uint32_t cgroup_ns, ipc_ns, mnt_ns, net_ns, time_ns, user_ns, uts_ns;
	char hostname[68];
};

/* As a thread sees itself. */
struct own_ids {
	int32_t pid, tid;
	uint32_t pid_ns;
};

#define IDENTITY_BASIC offsetof(struct kernel_identity, ppid)
#define IDENTITY_USUAL offsetof(struct kernel_identity, uids)
#define IDENTITY_WHOLE sizeof(struct kernel_identity)

enum kernel_tracker {
	BY_PID,
	BY_VPID,
	BY_UID,
	BY_VUID,
	BY_GID,
	BY_VGID,
	KERNEL_TRACKER_COUNT,
};

#define TRACKED_LIMIT 65536

struct tracked_key {
	uint32_t kind, id;
};

enum unseen_io_kind {
	UNSEEN_IO_URING,
	UNSEEN_AIO,
	UNSEEN_COMPAT,
};

struct unseen_io_key {
	int32_t pid; /* as the recorder sees it */
	uint32_t kind;
};

/* Calls with no name, or of the 32-bit interface, use the slots after the named ones. */
#define SYSCALL_NAMED_LIMIT 510
#define SYSCALL_UNKNOWN 510
#define SYSCALL_COMPAT 511
#define SYSCALL_SLOTS 512

#define SYSCALL_CLASS(slot, is_exit) (RECORD_FIRST_CLASS + 2 * (slot) + (is_exit))
#define SYSCALL_CLASS_LIMIT SYSCALL_CLASS(SYSCALL_SLOTS, 0)
#define SYSCALL_SLOT(class_id) (((class_id)-RECORD_FIRST_CLASS) / 2)

#define SYSCALL_STRINGS 3
#define SYSCALL_STRING_LIMIT 4096 /* PATH_MAX, with the NUL */

/* In place of a string's size: its page was not in memory. See struct late_strings. */
#define STRING_NOT_READ UINT32_MAX

enum syscall_flags {
	SYSCALL_TRACED = 1 << 0,
	SYSCALL_NAMED = 1 << 1,
	SYSCALL_HAS_SOCKADDR = 1 << 2, /* in argument 1 */
};

/* Arguments are counted from 1 here, so that 0 means none. */
struct syscall_rule {
	uint8_t flags;
	uint8_t strings[SYSCALL_STRINGS];
	uint8_t fd_pair;
	/* A record's slots stop after the last one that the call uses. */
	uint8_t entry_size, exit_size;
	uint8_t reserved;
};

/* What the recorder changes while the programs run, and what they tell it. */
struct kernel_control {
	uint32_t is_active;
	uint32_t limited_trackers; /* a bit for each enum kernel_tracker */
	uint32_t identity_size;
	int32_t adopted_pid;	 /* see adopt_tasks() */
	uint32_t adopted_count;	 /* so far */
	uint32_t recorder_level; /* of its pid namespace */
	uint64_t vmemmap_symbol; /* where the kernel keeps the address of its array of pages */
	uint64_t unread_count;	 /* while this is 0, no call awaits its strings */
	struct kernel_identity recorder;
	struct syscall_rule syscall_rules[SYSCALL_SLOTS];
};

/* The slots of an entry. Its pieces are the strings, or the two kinds of address. */
struct syscall_entry {
	union {
		uint64_t arguments[6];
		struct {
			uint64_t connect_arguments[3];
			int32_t family;
			uint16_t port;
			uint8_t address_lengths[2];
		};
	};
	uint32_t piece_sizes[SYSCALL_STRINGS];
	uint32_t number;
};

/* The slots of an exit. Its arguments are there for the outputs among them. */
struct syscall_exit {
	int64_t result;
	uint64_t arguments[6];
	uint32_t number;
	uint32_t reserved;
};

/*
 * BPF cannot take a page fault, so a string that the program has never touched is unreadable on
 * entry. By the exit the kernel has read it in, and it is left in a map for the recorder to put
 * back.
 */
struct late_key {
	uint64_t entry_time;
	uint64_t tid;
};

struct late_strings {
	char strings[SYSCALL_STRINGS][SYSCALL_STRING_LIMIT];
};

/* Spare bytes after each sub-buffer, so that the verifier sees any write fit from any offset. */
#define KERNEL_SUBBUF_SLACK (16 << 10)
