/*
 * LTTng's filter expressions, compiled for a small stack machine.
 *
 * A filter is flat and holds no pointer, so it can be copied into shared memory as it is. It names
 * its operands but does not find them: its user looks each one up once for an event class, and
 * hands the values over as it runs. If a class lacks an operand, the filter is false for that
 * class.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FILTER_MAX_STEPS = 512,
	FILTER_MAX_OPERANDS = 32,
	FILTER_MAX_PATH = 8,
	FILTER_MAX_DEPTH = 32,
	FILTER_MAX_TEXT_BYTES = 2048,
};

enum filter_scope {
	FILTER_PAYLOAD,	    /* name */
	FILTER_CONTEXT,	    /* $ctx.name */
	FILTER_APP_CONTEXT, /* $app.provider:name, whose name is "provider:name" */
};

/** `a.b[2]` has three parts. The first is always a name. */
struct filter_operand {
	uint16_t scope;
	uint16_t part_count;
	bool is_index[FILTER_MAX_PATH];
	uint32_t parts[FILTER_MAX_PATH]; /* an index, or where a name starts in `text` */
};

enum filter_opcode {
	FILTER_PUSH_INTEGER,
	FILTER_PUSH_FLOAT,
	FILTER_PUSH_PATTERN,
	FILTER_PUSH_OPERAND,
	FILTER_PLUS,
	FILTER_NEGATE,
	FILTER_NOT,
	FILTER_COMPLEMENT,
	FILTER_TRUTH,
	FILTER_AND, /* if the top is false, jump; else drop it */
	FILTER_OR,  /* if the top is true, make it 1 and jump; else drop it */
	FILTER_SHIFT_LEFT,
	FILTER_SHIFT_RIGHT,
	FILTER_BIT_AND,
	FILTER_BIT_XOR,
	FILTER_BIT_OR,
	FILTER_LESS,
	FILTER_LESS_EQUAL,
	FILTER_GREATER,
	FILTER_GREATER_EQUAL,
	FILTER_EQUAL,
	FILTER_NOT_EQUAL,
};

struct filter {
	uint32_t step_count;
	uint32_t operand_count;
	uint8_t opcodes[FILTER_MAX_STEPS];
	/*
	 * By the opcode: a number's bits, an operand's index, a jump's target, or a pattern's
	 * length in the high half and its offset in `text` in the low.
	 */
	uint64_t arguments[FILTER_MAX_STEPS];
	struct filter_operand operands[FILTER_MAX_OPERANDS];
	char text[FILTER_MAX_TEXT_BYTES];
};

enum filter_type {
	FILTER_INTEGER,
	FILTER_FLOAT,
	FILTER_TEXT,
	FILTER_PATTERN, /* a literal; never an operand */
};

struct filter_value {
	enum filter_type type;
	union {
		int64_t integer;
		double real;
		const char *text;
	};
	size_t length; /* of text, which needs no NUL */
};

/** False if the operand has no value in this event, as when an index is out of range. */
typedef bool filter_fetch_fn(void *context, uint32_t operand, struct filter_value *value);

/** Async-signal-safe: it allocates nothing, takes under 1 KiB of stack, and only jumps forward. */
bool filter_run(const struct filter *filter, filter_fetch_fn *fetch, void *context);

/** ERROR_USAGE, with the column and the cause, if the expression is wrong or over a limit. */
struct error *filter_compile(const char *expression, struct filter *filter);

static inline const char *filter_part_name(const struct filter *filter,
					   const struct filter_operand *operand, unsigned part)
{
	return filter->text + operand->parts[part];
}
