/*
 * Text and the values of fields in a plain form, with nothing that a terminal would obey. The form
 * is that of LTTV, and reports show a call's arguments in it too.
 */
#pragma once

#include "base/format/sink.h"
#include "ctf/read/reader.h"

/** As it is, but for control bytes and what is not UTF-8, which become \xNN. */
void put_plain_text(struct sink *sink, const char *text, size_t length);
void put_plain_string(struct sink *sink, const char *string);

void put_plain_value(struct sink *sink, const struct ctf_field *field,
		     const struct ctf_value *values);

/** False for the reader's bookkeeping, and for the lengths that LTTng adds before sequences. */
bool is_plain_field(const struct ctf_field *field);

/** `a = 1, b = "two"`: the members of a structure, which may be NULL. */
void put_plain_members(struct sink *sink, const struct ctf_field *parent,
		       const struct ctf_value *values);

/**
 * The digits of a CTF_WIDE_INTEGER, with no prefix: at most one for each bit. Only base 10 shows a
 * sign. Like the functions of number.h, it returns the end.
 */
char *put_wide(char *out, const struct ctf_field *field, const struct ctf_value *value,
	       unsigned base);
