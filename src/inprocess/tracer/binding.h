/*
 * A binding is a channel's filters made ready for one event class: each name in a filter is
 * replaced by where that field lies in the class's events. The first program to need a binding
 * stores it in the channel's file, where the others find it.
 */
#pragma once

#include "inprocess/filter/filter.h"

enum operand_origin {
	FROM_SLOT,
	FROM_PIECE,
	FROM_IDENTITY,
	FROM_CPU,
};

struct operand {
	uint8_t origin;
	uint8_t type; /* enum filter_type */
	uint8_t size;
	uint8_t flags;	/* the field's; from an identity, the channel flags that it needs */
	uint32_t place; /* an offset, or which piece */
	uint32_t index; /* of an element in a piece */
};

/* The commonest filters compare one field with a constant, and need no stack machine. */
enum shortcut {
	SHORTCUT_NONE,
	SHORTCUT_RANGE, /* passes if (integer ^ sign_bit) - low <= span, all unsigned */
	SHORTCUT_MATCH, /* passes if the text matches the pattern at `low` in the channel's file */
	SHORTCUT_MISMATCH,
};

struct bound_filter {
	uint32_t filter;
	uint32_t shortcut;
	uint64_t low, span, sign_bit;
	char initial; /* of every text that matches, or 0: most that do not, differ in this */
	struct operand operands[FILTER_MAX_OPERANDS];
};

struct binding {
	uint32_t generation, rule_changes, class_id;
	uint32_t count;
	struct bound_filter filters[];
};
