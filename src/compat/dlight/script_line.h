/*
 * A line that a dtracelet's script printed: the kind of a packet, then a word for each field but
 * its stacks. A string may be in double quotes.
 *
 * Strings from the traced program are escaped before they are printed into the line, so that no
 * file name or statement can end a word or begin a record.
 */
#pragma once

#include "base/text.h"
#include "record/collectors/host.h"

struct script_line {
	size_t packet;						  /* its index in the dtracelet */
	struct collected_value values[DTRACELET_FIELD_LIMIT + 1]; /* stacks are left 0 */
	struct text strings;					  /* what the values point to */
};

/** Append the string, with a NUL after it, in a form that stays one word. */
void script_line_escape(struct text *to, const char *string);

/** Undo that, in place. */
void script_line_unescape(char *line);

/** `line` has no newline. Fails with ERROR_CORRUPT and the cause. Reuses `out->strings`. */
struct error *script_line_parse(const struct dtracelet *instrument, const char *line,
				struct script_line *out);
