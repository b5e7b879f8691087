/* What /proc says of other processes. Where it is not this pid namespace's, it says nothing. */
#pragma once

#include "base/text.h"
#include "base/vector.h"

#include <stdint.h>
#include <sys/types.h>

typedef VECTOR(pid_t) pid_vector;

/** Add those of all its threads. */
void proc_list_children(pid_t pid, pid_vector *processes);

/** Add the process and all its descendants, parents first. */
void proc_list_family(pid_t pid, pid_vector *processes);

/** Add all their threads. */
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

/** Whether the thread is there and has not begun to exit. */
bool proc_is_alive(pid_t tid);
