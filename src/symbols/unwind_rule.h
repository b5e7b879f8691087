/*
 * Unwinds a copy of a stack. A rule says how to get from a frame to its caller's, at one address.
 * libdw takes microseconds to work that out, so it is asked once, and its answer is kept in a form
 * that takes a few loads to apply.
 */
#pragma once

#include "arch/registers.h"
#include "base/arena.h"

#include <elfutils/libdw.h>

/* A word of the stack on which a walk depended: a return address, or a frame pointer in use. */
struct walk_input {
	uint64_t offset; /* in the copy, or FIRST_FRAME_POINTER for that register itself */
	uint64_t value;
};

#define FIRST_FRAME_POINTER UINT64_MAX
#define INPUTS_PER_STEP 2

struct unwinding {
	uint64_t registers[ARCH_DWARF_COUNT];
	const struct stack_copy *copy;
	bool is_interrupted; /* the ip is that of an instruction, and no return address */

	struct walk_input *inputs;
	size_t input_count;
	bool has_other_inputs; /* a rule was unusual, so the list is not whole */
	uint64_t fp_offset;    /* where the frame pointer came from */
};

enum unwind_step {
	STEPPED,
	AT_ROOT,
	STUCK, /* the copy has run out, or the rule makes no sense */
};

struct unwind_rule;

/** NULL if the table says nothing of the address. */
const struct unwind_rule *unwind_rule_compile(struct arena *arena, Dwarf_CFI *table,
					      uint64_t address);

/** The rule at the first instruction of any function. */
const struct unwind_rule *unwind_rule_at_entry(struct arena *arena);

/** False where the function has nothing on the stack, as at its entry, a return or a tail call. */
bool unwind_rule_has_frame(const struct unwind_rule *rule);

/** `inputs` needs room for INPUTS_PER_STEP for each step. */
struct unwinding unwinding_begin(const struct stack_copy *copy, struct walk_input *inputs);

/** Whether a copy with the `ip`, `sp` and size of an earlier one would be unwound as that was. */
bool copy_has_inputs(const struct stack_copy *copy, const struct walk_input *inputs, size_t count);

/** Without a rule, follows the frame pointer. If that is 0, `may_be_entry` makes it the root. */
enum unwind_step unwinding_step(struct unwinding *unwinding, const struct unwind_rule *rule,
				bool may_be_entry);
