#include "symbols/unwind_rule.h"

#include <dwarf.h>
#include <string.h>

#define EXPRESSION_DEPTH_LIMIT 16

/*
 * Nearly every expression is a register or the frame's address (CFA), plus a constant. Only the
 * others have operations.
 */
struct expression {
	uint32_t base;
	uint32_t operation_count;
	int64_t offset;
	const Dwarf_Op *operations;
};

enum {
	BASE_CFA = ARCH_DWARF_COUNT
};

struct saved_register {
	uint32_t number;
	bool is_value; /* the expression gives the register itself, not its address */
	struct expression where;
};

struct unwind_rule {
	bool is_root, is_signal_frame;
	bool is_usual; /* the CFA is by the stack or frame pointer, and registers lie beside it */
	uint32_t saved_count;
	struct expression cfa;
	struct saved_register saved[];
};

static const uint16_t register_offsets[] = { ARCH_DWARF_REGISTERS };

static struct expression compile(struct arena *arena, const Dwarf_Op *operations, size_t count)
{
	const Dwarf_Op *first = operations;
	if (count == 1 && (first->atom == DW_OP_bregx || first->atom == DW_OP_regx) &&
	    first->number < ARCH_DWARF_COUNT)
		return (struct expression){ .base = first->number,
					    .offset = first->atom == DW_OP_bregx
							      ? (int64_t)first->number2
							      : 0 };
	if (count == 1 && first->atom == DW_OP_call_frame_cfa)
		return (struct expression){ .base = BASE_CFA };
	if (count == 2 && first->atom == DW_OP_call_frame_cfa && first[1].atom == DW_OP_plus_uconst)
		return (struct expression){ .base = BASE_CFA, .offset = (int64_t)first[1].number };
	return (struct expression){ .operation_count = count,
				    .operations =
					    arena_copy(arena, first, count * sizeof(*first)) };
}

const struct unwind_rule *unwind_rule_compile(struct arena *arena, Dwarf_CFI *table,
					      uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations, room[3];
	size_t count;
	if (dwarf_cfi_addrframe(table, address, &frame) != 0 ||
	    dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
		return NULL;
	struct unwind_rule head = { .is_root = true, .cfa = compile(arena, operations, count) };
	dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame);

	// A register with no operations is unchanged, or lost; if the latter, no rule will need it.
	struct saved_register saved[ARCH_DWARF_COUNT];
	for (int number = 0; number < ARCH_DWARF_COUNT; number++) {
		if (dwarf_frame_register(frame, number, room, &operations, &count) != 0 || !count)
			continue;
		bool is_marked = count > 1 && operations[count - 1].atom == DW_OP_stack_value;
		struct saved_register *rule = &saved[head.saved_count];
		*rule = (struct saved_register){
			.number = number,
			.is_value = is_marked || operations->atom == DW_OP_regx,
			.where = compile(arena, operations, count - is_marked),
		};
		// Each step sets the stack pointer to the CFA anyway.
		head.saved_count += number != ARCH_DWARF_SP || !rule->is_value ||
				    rule->where.base != BASE_CFA || rule->where.offset;
		head.is_root &= number != ARCH_DWARF_IP;
	}
	head.is_usual = !head.is_signal_frame && !head.cfa.operation_count &&
			(head.cfa.base == ARCH_DWARF_SP || head.cfa.base == ARCH_DWARF_FP);
	for (uint32_t i = 0; i < head.saved_count; i++)
		head.is_usual &= saved[i].where.base == BASE_CFA && !saved[i].is_value &&
				 saved[i].number != ARCH_DWARF_SP;
	size_t saved_size = head.saved_count * sizeof(*saved);
	struct unwind_rule *rule = arena_alloc(arena, sizeof(head) + saved_size);
	*rule = head;
	memcpy(rule->saved, saved, saved_size);
	return rule;
}

const struct unwind_rule *unwind_rule_at_entry(struct arena *arena)
{
	struct unwind_rule *rule = arena_alloc(arena, sizeof(*rule) + sizeof(*rule->saved));
	*rule = (struct unwind_rule){
		.saved_count = 1, .cfa = { .base = ARCH_DWARF_SP, .offset = ARCH_CALL_PUSH_SIZE }
	};
	rule->saved[0] =
		(struct saved_register){ ARCH_DWARF_IP, .where = { .base = ARCH_DWARF_SP } };
	return rule;
}

bool unwind_rule_has_frame(const struct unwind_rule *rule)
{
	return rule->cfa.operation_count || rule->cfa.base != ARCH_DWARF_SP ||
	       rule->cfa.offset != ARCH_CALL_PUSH_SIZE;
}

struct unwinding unwinding_begin(const struct stack_copy *copy, struct walk_input *inputs)
{
	struct unwinding unwinding = { .copy = copy,
				       .is_interrupted = true,
				       .inputs = inputs,
				       .fp_offset = FIRST_FRAME_POINTER };
	for (size_t i = 0; i < ARRAY_SIZE(register_offsets); i++)
		unwinding.registers[i] = REGISTER_AT(copy->registers, register_offsets[i]);
	return unwinding;
}

static bool read_word(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	uint64_t at = address - copy->registers->sp;
	if (copy->size < sizeof(*word) || at > copy->size - sizeof(*word))
		return false;
	memcpy(word, (const char *)copy->bytes + at, sizeof(*word));
	return true;
}

bool copy_has_inputs(const struct stack_copy *copy, const struct walk_input *inputs, size_t count)
{
	for (const struct walk_input *input = inputs; input < inputs + count; input++) {
		uint64_t word;
		if (input->offset == FIRST_FRAME_POINTER)
			word = REGISTER_AT(copy->registers, register_offsets[ARCH_DWARF_FP]);
		else
			memcpy(&word, (const char *)copy->bytes + input->offset, sizeof(word));
		if (word != input->value)
			return false;
	}
	return true;
}

static uint64_t use_frame_pointer(struct unwinding *unwinding)
{
	uint64_t value = unwinding->registers[ARCH_DWARF_FP];
	unwinding->inputs[unwinding->input_count++] =
		(struct walk_input){ unwinding->fp_offset, value };
	return value;
}

static bool restore(struct unwinding *unwinding, uint32_t number, uint64_t address)
{
	uint64_t offset = address - unwinding->copy->registers->sp;
	if (!read_word(unwinding->copy, address, &unwinding->registers[number]))
		return false;
	if (number == ARCH_DWARF_FP)
		unwinding->fp_offset = offset;
	else if (number == ARCH_DWARF_IP)
		unwinding->inputs[unwinding->input_count++] =
			(struct walk_input){ offset, unwinding->registers[number] };
	return true;
}

static bool operand_of(const struct unwinding *unwinding, const Dwarf_Op *operation, uint64_t cfa,
		       uint64_t *value)
{
	unsigned atom = operation->atom;
	if (atom >= DW_OP_breg0 && atom < DW_OP_breg0 + ARCH_DWARF_COUNT)
		*value = unwinding->registers[atom - DW_OP_breg0] + operation->number;
	else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		*value = atom - DW_OP_lit0;
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		*value = operation->number;
	else if (atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else
		return false;
	return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* The operations that PLTs, signal frames, realigned stacks and hand-written assembly use. */
static COLD bool interpret(const struct unwinding *unwinding, const struct expression *expression,
			   uint64_t cfa, uint64_t *result)
{
	uint64_t stack[EXPRESSION_DEPTH_LIMIT + 1] = { 0 }, *top = stack;
	for (uint32_t i = 0; i < expression->operation_count; i++) {
		const Dwarf_Op *operation = &expression->operations[i];
		if (top == stack + EXPRESSION_DEPTH_LIMIT)
			return false;
		if (operand_of(unwinding, operation, cfa, top + 1))
			top++;
		else if (operation->atom == DW_OP_plus_uconst)
			*top += operation->number;
		else if (top > stack &&
			 (operation->atom == DW_OP_drop || combine(operation->atom, top - 1, *top)))
			top--;
		else if (operation->atom != DW_OP_deref || !read_word(unwinding->copy, *top, top))
			return false;
	}
	*result = *top;
	return top > stack;
}

static ALWAYS_INLINE bool evaluate(const struct unwinding *unwinding,
				   const struct expression *expression, uint64_t cfa,
				   uint64_t *result)
{
	if (unlikely(expression->operation_count))
		return interpret(unwinding, expression, cfa, result);
	*result = (expression->base == BASE_CFA ? cfa : unwinding->registers[expression->base]) +
		  expression->offset;
	return true;
}

static enum unwind_step follow_frame_pointer(struct unwinding *unwinding, bool may_be_entry)
{
	uint64_t frame = use_frame_pointer(unwinding);
	if (!frame && may_be_entry && !unwinding->is_interrupted)
		return AT_ROOT;
	if (frame < unwinding->registers[ARCH_DWARF_SP] ||
	    !restore(unwinding, ARCH_DWARF_FP, frame) ||
	    !restore(unwinding, ARCH_DWARF_IP, frame + sizeof(frame)))
		return STUCK;
	unwinding->registers[ARCH_DWARF_SP] = frame + 2 * sizeof(frame);
	unwinding->is_interrupted = false;
	return STEPPED;
}

/* Only vfork, with its return address in a register, has a frame of no size. */
static bool goes_outwards(const struct unwinding *unwinding, uint64_t cfa)
{
	return cfa >= unwinding->registers[ARCH_DWARF_SP] + !unwinding->is_interrupted;
}

static enum unwind_step follow_usual_rule(struct unwinding *unwinding,
					  const struct unwind_rule *rule)
{
	uint64_t cfa = (rule->cfa.base == ARCH_DWARF_FP ? use_frame_pointer(unwinding)
							: unwinding->registers[ARCH_DWARF_SP]) +
		       rule->cfa.offset;
	if (!goes_outwards(unwinding, cfa))
		return STUCK;
	// In an epilogue, what has been popped lies below the copy, and is back in place.
	for (const struct saved_register *saved = rule->saved;
	     saved < rule->saved + rule->saved_count; saved++)
		if (!restore(unwinding, saved->number, cfa + saved->where.offset) &&
		    saved->number == ARCH_DWARF_IP)
			return STUCK;
	unwinding->registers[ARCH_DWARF_SP] = cfa;
	unwinding->is_interrupted = false;
	return STEPPED;
}

static enum unwind_step follow_any_rule(struct unwinding *unwinding, const struct unwind_rule *rule)
{
	unwinding->has_other_inputs = true;
	uint64_t *registers = unwinding->registers, cfa, values[ARCH_DWARF_COUNT];
	if (!evaluate(unwinding, &rule->cfa, 0, &cfa) ||
	    (!goes_outwards(unwinding, cfa) && !rule->is_signal_frame))
		return STUCK;
	for (uint32_t i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];
		if (likely(evaluate(unwinding, &saved->where, cfa, &values[i]) &&
			   (saved->is_value || read_word(unwinding->copy, values[i], &values[i]))))
			continue;
		if (saved->number == ARCH_DWARF_IP)
			return STUCK;
		values[i] = registers[saved->number];
	}
	registers[ARCH_DWARF_SP] = cfa;
	for (uint32_t i = 0; i < rule->saved_count; i++)
		registers[rule->saved[i].number] = values[i];
	unwinding->is_interrupted = rule->is_signal_frame;
	return STEPPED;
}

enum unwind_step unwinding_step(struct unwinding *unwinding, const struct unwind_rule *rule,
				bool may_be_entry)
{
	if (!rule)
		return follow_frame_pointer(unwinding, may_be_entry);
	if (rule->is_root)
		return AT_ROOT;
	return rule->is_usual ? follow_usual_rule(unwinding, rule)
			      : follow_any_rule(unwinding, rule);
}
