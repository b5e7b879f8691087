/*
 * Events as CSV (RFC 4180). After time_ns, trace and event comes a column for each field that all
 * the selected event classes have, and last `other`: a JSON object of the event's remaining fields.
 * So one class gives a plain table, and a thousand do not give a thousand columns.
 */
#pragma once

#include "base/format/sink.h"
#include "trace/selection.h"

struct csv;

NEVER_NULL struct csv *csv_new(struct sink *sink, const struct ctf_reader *reader,
			       const struct selection *selection);
void csv_free(struct csv *csv);
DEFINE_AUTO(csv_free, struct csv *)

/** The first call fixes the columns, and writes their names. */
void csv_print(struct csv *csv, const struct ctf_event *event);

/** Write the names of the columns if no event did. */
void csv_finish(struct csv *csv);

/** One cell. Text that starts like a formula gets an apostrophe, or a spreadsheet would run it. */
void csv_put_text(struct sink *sink, const char *text, size_t length);
