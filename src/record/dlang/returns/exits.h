/*
 * Finds a function's "exits": the instructions by which control leaves it. Those are its returns,
 * and the jumps that may be tail calls.
 *
 * A breakpoint in data, or in the middle of an instruction, would corrupt the program. So the
 * search follows the flow of control from the entry. Code that only a jump table or an exception
 * leads to is taken too, but only if all of it decodes and fits with the rest.
 */
#pragma once

#include "record/dlang/returns/file_code.h"

struct function_exits {
	struct code_range parts[FUNCTION_PARTS]; /* the second is the cold one, if it has any */
	VECTOR(struct machine_instruction) instructions;
	bool is_partial; /* there may be others */
};

/** `entry` is the start of a function, or a place in one that another function jumps to. */
void function_exits_find(const struct probed_file *file, uint64_t entry,
			 struct function_exits *out);
void function_exits_fini(struct function_exits *exits);
