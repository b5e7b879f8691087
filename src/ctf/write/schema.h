/* The event types that we write: flat, packed to the byte, and by default little-endian. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>

enum schema_shape {
	SCHEMA_INTEGER,
	SCHEMA_FLOAT,
	SCHEMA_STRING,
	SCHEMA_ARRAY,
	SCHEMA_SEQUENCE, /* the field before it is its length */
};

struct schema_label {
	const char *name;
	uint64_t low, high; /* sign-extended if the field is signed */
};

struct schema_field {
	const char *name; /* letters, digits and underscores */
	enum schema_shape shape;
	uint8_t size; /* bytes in the value, or in one element */
	uint8_t base; /* for display; 0 means 10 */
	bool is_signed;
	bool is_big_endian;
	bool is_text;
	uint32_t count; /* elements in an array */
	const struct schema_label *labels;
	size_t label_count;
};

struct schema_event {
	const char *name;
	bool has_level;
	int level;
	const char *model_uri; /* may be NULL */
	const struct schema_field *fields;
	size_t field_count;
};

struct schema_setting {
	const char *key;
	const char *text; /* NULL for a number */
	int64_t number;
};

struct schema_trace {
	const char *clock_uuid;	  /* may be NULL */
	uint64_t clock_offset_ns; /* from the Unix epoch to the clock's zero */
	const struct schema_setting *environment;
	size_t environment_count;
};

/* Each appends TSDL, in the layout of LTTng with large event headers (ctf/write/layout.h). */
void schema_print_trace(struct text *tsdl, const struct schema_trace *trace);
void schema_print_channel(struct text *tsdl, uint32_t id, const struct schema_field *contexts,
			  size_t context_count);
void schema_print_event(struct text *tsdl, uint32_t channel_id, uint32_t id,
			const char *declaration);

/** Fill in the UUID, which schema_print_trace() leaves as zeros at the start of the TSDL. */
void schema_set_uuid(struct text *tsdl, const uint8_t uuid[16]);

/** All of an event's block but its ids. */
void schema_print_declaration(struct text *tsdl, const struct schema_event *event);
