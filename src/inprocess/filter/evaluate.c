/* The stack machine that runs a compiled filter. See filter.h. */
#include "base/pattern.h"
#include "inprocess/filter/filter.h"

#include <string.h>

static bool is_number(const struct filter_value *value)
{
	return value->type == FILTER_INTEGER || value->type == FILTER_FLOAT;
}

static double as_real(const struct filter_value *value)
{
	return value->type == FILTER_FLOAT ? value->real : (double)value->integer;
}

static bool is_true(const struct filter_value *value)
{
	return value->type == FILTER_FLOAT ? value->real != 0 : value->integer != 0;
}

static bool set_integer(struct filter_value *value, uint64_t integer)
{
	value->type = FILTER_INTEGER;
	value->integer = (int64_t)integer;
	return true;
}

static bool texts_match(const struct filter_value *a, const struct filter_value *b)
{
	if (b->type == FILTER_PATTERN)
		return pattern_matches(b->text, a->text, a->length);
	if (a->type == FILTER_PATTERN)
		return pattern_matches(a->text, b->text, b->length);
	return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

/* Each of these replaces its left operand with the result, and is false if there can be none. */

static bool apply_unary(enum filter_opcode opcode, struct filter_value *value)
{
	if (!is_number(value))
		return false;
	if (opcode == FILTER_NOT || opcode == FILTER_TRUTH)
		return set_integer(value, is_true(value) == (opcode == FILTER_TRUTH));
	if (opcode == FILTER_COMPLEMENT)
		return value->type == FILTER_INTEGER &&
		       set_integer(value, ~(uint64_t)value->integer);
	if (opcode == FILTER_NEGATE && value->type == FILTER_FLOAT)
		value->real = -value->real;
	else if (opcode == FILTER_NEGATE)
		set_integer(value, -(uint64_t)value->integer);
	return true;
}

static bool apply_bitwise(enum filter_opcode opcode, struct filter_value *left,
			  const struct filter_value *right)
{
	if (left->type != FILTER_INTEGER || right->type != FILTER_INTEGER)
		return false;
	uint64_t a = left->integer, b = right->integer;
	switch (opcode) {
	case FILTER_SHIFT_LEFT:
		return b < 64 && set_integer(left, a << b);
	case FILTER_SHIFT_RIGHT:
		return b < 64 && set_integer(left, a >> b);
	case FILTER_BIT_AND:
		return set_integer(left, a & b);
	case FILTER_BIT_XOR:
		return set_integer(left, a ^ b);
	default:
		return set_integer(left, a | b);
	}
}

static bool apply_comparison(enum filter_opcode opcode, struct filter_value *left,
			     const struct filter_value *right)
{
	bool is_less = false, is_equal, is_greater = false;
	if (left->type == FILTER_INTEGER && right->type == FILTER_INTEGER) {
		is_less = left->integer < right->integer;
		is_equal = left->integer == right->integer;
		is_greater = left->integer > right->integer;
	} else if (is_number(left) && is_number(right)) {
		is_less = as_real(left) < as_real(right);
		is_equal = as_real(left) == as_real(right);
		is_greater = as_real(left) > as_real(right);
	} else if (!is_number(left) && !is_number(right) && opcode >= FILTER_EQUAL) {
		is_equal = texts_match(left, right);
	} else {
		return false;
	}

	switch (opcode) {
	case FILTER_LESS:
		return set_integer(left, is_less);
	case FILTER_LESS_EQUAL:
		return set_integer(left, is_less || is_equal);
	case FILTER_GREATER:
		return set_integer(left, is_greater);
	case FILTER_GREATER_EQUAL:
		return set_integer(left, is_greater || is_equal);
	default:
		return set_integer(left, is_equal == (opcode == FILTER_EQUAL));
	}
}

static bool push(const struct filter *filter, uint32_t step, filter_fetch_fn *fetch, void *context,
		 struct filter_value *value)
{
	uint64_t argument = filter->arguments[step];
	switch (filter->opcodes[step]) {
	case FILTER_PUSH_INTEGER:
		return set_integer(value, argument);
	case FILTER_PUSH_FLOAT:
		value->type = FILTER_FLOAT;
		memcpy(&value->real, &argument, sizeof(argument));
		return true;
	case FILTER_PUSH_PATTERN:
		value->type = FILTER_PATTERN;
		value->text = filter->text + (uint32_t)argument;
		value->length = argument >> 32;
		return true;
	default:
		return fetch(context, argument, value);
	}
}

bool filter_run(const struct filter *filter, filter_fetch_fn *fetch, void *context)
{
	struct filter_value stack[FILTER_MAX_DEPTH];
	unsigned depth = 0;
	for (uint32_t step = 0; step < filter->step_count; step++) {
		enum filter_opcode opcode = filter->opcodes[step];
		bool is_valid;
		if (opcode <= FILTER_PUSH_OPERAND) {
			is_valid = depth < FILTER_MAX_DEPTH &&
				   push(filter, step, fetch, context, &stack[depth++]);
		} else if (depth < (opcode <= FILTER_OR ? 1 : 2)) {
			is_valid = false;
		} else if (opcode <= FILTER_TRUTH) {
			is_valid = apply_unary(opcode, &stack[depth - 1]);
		} else if (opcode <= FILTER_OR) {
			is_valid = apply_unary(FILTER_TRUTH, &stack[depth - 1]);
			if (is_valid && stack[depth - 1].integer == (opcode == FILTER_OR))
				step = filter->arguments[step] - 1;
			else
				depth--;
		} else {
			depth--;
			is_valid = (opcode <= FILTER_BIT_OR ? apply_bitwise : apply_comparison)(
				opcode, &stack[depth - 1], &stack[depth]);
		}
		if (!is_valid)
			return false;
	}
	return depth == 1 && is_number(&stack[0]) && is_true(&stack[0]);
}
