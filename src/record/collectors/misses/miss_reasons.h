/* Why a helper did not reach a program, as a clause for the coverage. */
#pragma once

#include "inprocess/ring/slots/exec_log.h"

struct diagnosis {
	const char *reason;
	bool is_certain; /* that the helper will not start, so it need not be waited for */
	uint64_t inode;	 /* of the program or a script's interpreter; 0 if it was not found */
};

/** NULL for GAP_NONE, and for a number that is no gap. */
const char *gap_reason(uint32_t gap);

/** Of a program whose symbols show an allocator that does not go by the name malloc; else NULL. */
const char *linked_allocator_reason(const char *path);

/** A path with no slash is looked for in PATH. `gap` is what the program's environment lacks. */
struct diagnosis diagnose_program(const char *path, uint32_t gap);
