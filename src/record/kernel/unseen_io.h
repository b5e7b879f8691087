/*
 * Lists the traced processes whose reads and writes we cannot see as system calls, such as those
 * through io_uring, so that the coverage can say so.
 */
#pragma once

#include "record/kernel/probes.h"

#define IO_URING_PROGRAM "note_io_uring"

struct unseen_io {
	struct unseen_io_key key;
	char program[17];
	const char *reason; /* a clause, for the coverage */
};

typedef VECTOR(struct unseen_io) unseen_io_vector;

/** Attach IO_URING_PROGRAM, which is loaded. Returns its link, or -1 if there is no io_uring. */
int io_uring_watch(const struct probes *probes);

/** Fill an empty vector with those that have done such I/O since the last call. */
void unseen_io_take(const struct probes *probes, unseen_io_vector *found);
