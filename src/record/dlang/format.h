/* Parses the formats of printf(), printa() and system(), and prints typed values with them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "record/dlang/bpf/buckets.h"
#include "record/dlang/type.h"

#include <stdint.h>

enum value_kind {
	VALUE_INTEGER,
	VALUE_STRING,
	VALUE_SYMBOL, /* a name for an address */
	VALUE_STACK,  /* a line for each frame */
	VALUE_DISTRIBUTION,
};

struct value {
	enum value_kind kind;
	uint8_t size;
	bool is_signed;
	uint64_t number; /* of a distribution, what its counts are divided by */
	const char *text;
	const struct scale *scale;
	const int64_t *counts;
};

#define WIDTH_NONE (-1)
#define WIDTH_GIVEN (-2) /* by a value, as for %*d */

struct conversion {
	const char *before; /* plain text */
	char letter;	    /* 0 in the last, which has only that text */
	char flags[8];
	bool is_aggregate; /* %@d */
	int width, precision;
};

struct format {
	const char *text;
	const struct conversion *conversions;
};

struct error *format_parse(struct arena *arena, const char *text, struct format *out);

/** The values come in the order in which the format takes them. */
void format_render(struct text *out, const struct format *format, const struct value *values);

/** A value of a kind that takes several lines. It starts with a newline. */
void format_lines(struct text *out, const struct value *value);

/** module`function+offset, or as much of it as the style has. */
void format_symbol(struct text *out, const char *module, const char *function, uint64_t offset,
		   enum symbol_style style);
