/*
 * Unwinds a copy of a stack. A rule says how to get from a frame to its caller's, at one address.
 * libdw takes microseconds to work that out, so it is asked once, and its answer is kept in a form
 * that takes a few loads to apply.
 */
#pragma once

#include "arch/registers.h"
#include "base/arena.h"

#include <elfutils/libdw.h>

struct unwinding {
	uint64_t registers[ARCH_DWARF_COUNT];
	const struct stack_copy *copy;
	bool is_interrupted; /* the ip is that of an instruction, and no return address */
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

struct unwinding unwinding_begin(const struct stack_copy *copy);

/** Without a rule, follows the frame pointer. */
enum unwind_step unwinding_step(struct unwinding *unwinding, const struct unwind_rule *rule);
