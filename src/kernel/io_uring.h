/* Finding the traced processes that use io_uring, whose I/O shows in no system call. */
#pragma once

#include "kernel/probes.h"

#include <sys/types.h>

#define IO_URING_PROGRAM "note_io_uring"
#define IO_URING_REASON "it used io_uring, whose reads and writes are not system calls"

struct io_uring_user {
	pid_t pid;
	char name[17];
};

/** Attach IO_URING_PROGRAM, which is loaded. Returns its link, or -1 if the kernel has no io_uring.
 */
int io_uring_watch(const struct probes *probes);

typedef VECTOR(struct io_uring_user) io_uring_user_vector;

/** Fill an empty vector with those that have submitted a request since the last call. */
void io_uring_take_users(const struct probes *probes, io_uring_user_vector *users);
