/*
 * A template is the line of an event class, prepared once so that printing is fast. It is an array
 * of steps, each of which writes a literal (constant text) and then one value. Text that depends on
 * a value, such as a variant's member or an enumeration's label, is in a branch: a template of its
 * own.
 */
#pragma once

#include "print/pretty.h"

enum {
	/* A step's literal is copied whole, whatever its length. A longer one takes more steps. */
	MAX_LITERAL_BYTES = 32,
	/* The most that a step writes unless it renews the sink's room. */
	MAX_STEP_BYTES = MAX_LITERAL_BYTES + 64,
	STEPS_BETWEEN_RENEWALS = SINK_ROOM / MAX_STEP_BYTES - 2,
};

enum step_kind {
	STEP_END,
	STEP_RENEW, /* no value: follows a part of a long literal, or many other steps */
	STEP_TIME,
	STEP_DELTA,
	STEP_UNSIGNED,
	STEP_SIGNED,
	STEP_HEX,
	STEP_FLOAT,
	STEP_TEXT,
	STEP_OCTAL,
	STEP_BINARY,
	STEP_WIDE,
	STEP_BOOLEAN,
	STEP_LABELS,
	STEP_BLOB,
	STEP_ARRAY,
	STEP_CHOICE,
};

/** Write the literal, then the value. */
struct text_step {
	char literal[MAX_LITERAL_BYTES];
	uint8_t literal_length;
	uint8_t kind;
	bool has_indexes; /* of an array: "[0] = " */
	bool has_braces;  /* of an enumeration: around several labels */
	uint32_t slot;
	uint64_t mask; /* of the bits that hex and octal show */
	const struct ctf_field *field;
	const struct text_step **branches; /* for each member, or each label and then none */
};

const struct text_step *template_compile(struct arena *arena, const struct pretty_options *options,
					 const struct ctf_event_class *class);

/** A byte inside a quoted string. Writes at most 4. */
char *put_escaped_byte(char *out, uint8_t byte);
