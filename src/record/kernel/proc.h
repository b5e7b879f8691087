/*
 * Reads what /proc says of other processes. If /proc belongs to another pid namespace, its ids
 * would name the wrong processes, so these functions then find nothing.
 */
#pragma once

#include "base/text.h"
#include "base/vector.h"

#include <stdint.h>
#include <sys/types.h>

typedef VECTOR(pid_t) pid_vector;

/** Add the children of all its threads. */
void proc_list_children(pid_t pid, pid_vector *processes);

/** Add the process and all its descendants, parents first. */
void proc_list_family(pid_t pid, pid_vector *processes);

/** Add the threads of the process and of all its descendants. */
void proc_list_tree(pid_t pid, pid_vector *threads);

/** Append a file such as "maps". False if the thread is gone, or is not ours to see. */
bool proc_read(pid_t tid, const char *name, struct text *text);

/** A thread as it sees itself. */
struct own_identity {
	int32_t pid, tid;
	uint32_t pid_namespace; /* 0 if it is this process's, or cannot be told */
	char name[16];
};

/** False if it is gone. */
bool proc_identify(pid_t tid, struct own_identity *identity);

/* The kernel's flags of a task. */
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

/* The fields that we use of a `stat` file. Times are in clock ticks. */
struct proc_stat {
	char name[16];
	char state;
	uint32_t flags;
	uint64_t user_ticks, system_ticks, start_ticks;
};

bool proc_parse_stat(const char *text, struct proc_stat *stat);
/** Its times are those of the whole process. False if the thread is gone. */
bool proc_read_stat(pid_t tid, struct proc_stat *stat);

/** Whether the thread is there and has not begun to exit. */
bool proc_is_alive(pid_t tid);
