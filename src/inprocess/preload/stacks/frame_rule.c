/*
 * libgcc reads the tables, but never the stack: it would follow whatever it found there, and a
 * coroutine's outermost return address may be any number.
 */
#include "inprocess/preload/stacks/frame_rule.h"

#include "inprocess/preload/stacks/readable.h"

static const char sigreturn_code[] = ARCH_SIGRETURN_CODE;
#define SIGRETURN_SIZE (sizeof(ARCH_SIGRETURN_CODE) - 1)

enum {
	UNSAVED = 0,
	SAVED_AT_OFFSET = 1,
	FIRST_UNDEFINED = 6, /* its number differs between versions, but it comes last */
};

/* libgcc has no header for these. glibc has depended on them since GCC 3.0; see unwind_init(). */
struct frame_state {
	void *cfa, *eh_ptr;
	long cfa_offset, args_size;
	long offsets[ARCH_LIBGCC_COLUMNS];
	unsigned short cfa_register, return_column;
	char how[ARCH_LIBGCC_COLUMNS];
	char room_for_a_larger_one[4096];
};

struct frame_state *__frame_state_for(void *address, struct frame_state *state);
const void *_Unwind_Find_FDE(void *address, void *bases[3]);

static bool read_offset(const struct frame_state *state, int column, int32_t *offset)
{
	*offset = state->how[column] == UNSAVED ? 0 : (int32_t)state->offsets[column];
	return state->how[column] == UNSAVED ||
	       (state->how[column] == SAVED_AT_OFFSET && *offset == state->offsets[column]);
}

static union rule rule_in_table(void *call)
{
	void *bases[3];
	struct frame_state state;
	if (!_Unwind_Find_FDE(call, bases))
		return (union rule){ .step = STEP_UNKNOWN };
	if (!__frame_state_for(call, &state))
		return (union rule){ .step = STEP_REALIGNED };
	if (state.how[ARCH_DWARF_IP] >= FIRST_UNDEFINED)
		return (union rule){ .step = STEP_NONE };

	union rule rule = { .offset = (int32_t)state.cfa_offset,
			    .step = state.cfa_register == ARCH_DWARF_SP ? STEP_FROM_SP
									: STEP_FROM_FP };
	bool is_plain =
		(state.cfa_register == ARCH_DWARF_SP || state.cfa_register == ARCH_DWARF_FP) &&
		rule.offset == state.cfa_offset && state.how[ARCH_DWARF_SP] == UNSAVED &&
		state.return_column == ARCH_DWARF_IP &&
		read_offset(&state, ARCH_DWARF_FP, &rule.fp_offset) &&
		read_offset(&state, ARCH_DWARF_IP, &rule.ip_offset);
	// The walk counts on finding the return address where a call pushes it.
	is_plain &= !ARCH_CALL_PUSH_SIZE || rule.ip_offset == -ARCH_CALL_PUSH_SIZE;
	return is_plain ? rule : (union rule){ .step = STEP_ODD };
}

static bool is_sigreturn(uintptr_t address)
{
	if (!page_is_readable(address) || !page_is_readable(address + SIGRETURN_SIZE - 1))
		return false;
	// A sanitizer's memcmp could object to the address.
	for (size_t i = 0; i < SIGRETURN_SIZE; i++)
		if (((const volatile char *)address)[i] != sigreturn_code[i])
			return false;
	return true;
}

union rule rule_for(uintptr_t return_address)
{
	union rule rule = rule_in_table((void *)(return_address - 1));
	return rule.step > STEP_FROM_FP && rule.step != STEP_NONE && is_sigreturn(return_address)
		       ? (union rule){ .step = STEP_SIGNAL }
		       : rule;
}
