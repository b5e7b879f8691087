/*
 * Works out why a helper missed a program, from its file and its environment. Each reason is a
 * clause for the coverage, such as "it is linked statically".
 */
#pragma once

#include "inprocess/ring/slots/exec_log.h"

struct diagnosis {
	const char *reason;
	bool is_certain; /* that the helper will not start, so it need not be waited for */
	uint64_t inode;	 /* of the program or a script's interpreter; 0 if it was not found */
};

/** NULL for GAP_NONE, and for a number that is no gap. */
const char *gap_reason(uint32_t gap);

/** The reason if the program has an allocator that is not called malloc; otherwise NULL. */
const char *linked_allocator_reason(const char *path);

/** A path with no slash is looked for in PATH. `gap` is what the program's environment lacks. */
struct diagnosis diagnose_program(const char *path, uint32_t gap);
