/*
 * Events as CSV (RFC 4180). After time_ns, trace and event comes a column for each field that all
 * the selected event classes have, and last `other`: a JSON object of the event's remaining fields.
 * So one class gives a plain table, and a thousand do not give a thousand columns.
 */
#pragma once

#include "print/lines.h"
#include "trace/selection.h"

/** The columns are fixed at the first line, or at lines_finish(). */
NEVER_NULL struct lines *csv_new(struct sink *sink, const struct ctf_reader *reader,
				 const struct selection *selection);

/** Whether a spreadsheet would run a cell of this text. */
static inline bool csv_is_formula(const char *text, size_t length)
{
	return length && (*text == '=' || *text == '+' || *text == '-' || *text == '@' ||
			  *text == '\t' || *text == '\n');
}

/** One cell. Text that starts like a formula gets an apostrophe. */
void csv_put_text(struct sink *sink, const char *text, size_t length);
