/*
 * A template is the line of an event class, prepared once so that printing is fast. It is an array
 * of steps, each of which writes a literal (constant text) and then one value. Text that depends on
 * a value, such as a variant's member or an enumeration's label, is in a branch: a template of its
 * own.
 *
 * Each format builds templates from the same steps, and lines.c fills them in.
 */
#pragma once

#include "base/format/sink.h"
#include "ctf/read/reader.h"

enum {
	/* A step's literal is copied whole, whatever its length. A longer one takes more steps. */
	MAX_LITERAL_BYTES = 32,
	/* The most that a step writes unless it renews the sink's room. */
	MAX_STEP_BYTES = MAX_LITERAL_BYTES + 64,
	STEPS_BETWEEN_RENEWALS = SINK_ROOM / MAX_STEP_BYTES - 2,
	MAX_CONTEXT_WORDS = 8,
};

enum step_kind {
	STEP_END,
	STEP_RENEW, /* no value: follows a part of a long literal, or many other steps */
	STEP_TIME,
	STEP_DELTA,
	STEP_TIME_NS,
	STEP_UNSIGNED,
	STEP_SIGNED,
	STEP_HEX,
	STEP_FLOAT,
	STEP_TEXT,
	STEP_JSON_FLOAT,
	STEP_JSON_TEXT,
	STEP_CSV_TEXT,
	STEP_CONTEXT, /* its one branch, whose text is remembered for each stream */

	/* The rest are rarer, and are filled in out of line. */
	STEP_OCTAL,
	STEP_BINARY,
	STEP_WIDE,
	STEP_BOOLEAN,
	STEP_LABELS,
	STEP_BLOB,
	STEP_ARRAY,
	STEP_JSON, /* any field */
	STEP_CHOICE,
};

/**
 * The values that the text of a stream's contexts depends on. They seldom change from one event to
 * the next, and comparing them is cheaper than writing them.
 */
struct context_key {
	uint32_t word_count;
	uint32_t word_offsets[MAX_CONTEXT_WORDS]; /* bytes into the values: numbers, and a text's
						     length */
	const struct ctf_field *text;		  /* at most one; or NULL */
};

/** Write the literal, then the value. */
struct text_step {
	char literal[MAX_LITERAL_BYTES];
	uint8_t literal_length;
	uint8_t kind;
	union {
		bool has_indexes;    /* of an array: "[0] = " */
		bool has_braces;     /* of an enumeration: around several labels */
		bool doubles_quotes; /* of JSON: it is inside a quoted CSV cell */
	};
	uint32_t slot;
	uint64_t mask; /* of the bits that hex and octal show */
	union {
		const struct ctf_field *field;
		const struct context_key *key;
	};
	const struct text_step **branches; /* for each member, or each label and then none */
};

/** Zero it, but for `arena`. */
struct template_builder {
	struct arena *arena;
	struct text literal; /* since the last step */
	VECTOR(struct text_step) steps;
};

void template_add(struct template_builder *builder, const char *literal);

/** `field` may be NULL. The step stays where it is until the next is added. */
struct text_step *template_add_step(struct template_builder *builder, enum step_kind kind,
				    const struct ctf_field *field);

/**
 * The steps, in the arena; the builder is left empty. No flush comes after or inside the last
 * MAX_LITERAL_BYTES of the closing literal, so a line's end can be taken back and extended.
 */
const struct text_step *template_finish(struct template_builder *builder);

/** A byte inside a quoted string of STEP_TEXT. Writes at most 4. */
char *put_escaped_byte(char *out, uint8_t byte);
