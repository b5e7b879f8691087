/* Reads from /proc what shows whether a running process can have a helper in it. */
#pragma once

#include "inprocess/ring/slots/exec_log.h"

#include <sys/types.h>

struct process_status {
	pid_t pid;
	uint64_t start_time; /* tells it from a later process with its id; never 0 */
	uint64_t inode;	     /* of its program; 0 if we may not see that */
	uint64_t cpu_ns;
	bool is_fork;	    /* it has not called exec */
	bool runs_recorder; /* it runs the same program as we do */
};

/** False if it has ended, or is ending. */
bool process_status_read(pid_t pid, struct process_status *status);

/** The path of its program or, failing that, its name. The caller frees it. */
char *process_status_program(const struct process_status *status);

/** What the environment that it started with lacks. */
enum gap process_status_gap(const struct process_status *status, const char *helper);

enum mapped {
	MAPPED,
	NOT_MAPPED,
	MAYBE_MAPPED,
};

/** Whether it has mapped a file whose path contains this text. */
enum mapped process_status_has_mapped(const struct process_status *status,
				      const char *part_of_path);
