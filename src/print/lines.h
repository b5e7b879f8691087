/*
 * Prints a line for each event, by filling its values into its class's template. pretty.h, json.h
 * and csv.h each make one of these for their format.
 */
#pragma once

#include "base/format/ordered_output.h"
#include "print/template.h"
#include "print/time_text.h"

struct lines;

struct line_format {
	const struct text_step *(*compile)(void *context, struct arena *arena,
					   const struct ctf_event_class *class);
	/* What comes before the first line; or NULL. */
	void (*put_heading)(void *context, struct arena *arena, struct sink *sink);
	struct time_style time;
};

/** The format's functions get a copy of `context`. */
NEVER_NULL struct lines *lines_new(const struct line_format *format, const void *context,
				   size_t context_size, struct sink *sink);
void lines_free(struct lines *lines);
DEFINE_AUTO(lines_free, struct lines *)

/** All events must come from one reader. */
void lines_print(struct lines *lines, const struct ctf_event *event);

/** Write the heading, unless a line has. */
void lines_finish(struct lines *lines);

/**
 * A printer of the same format for another thread, which writes parts of an ordered output into
 * the sink of `whole`. What depends on the lines before a part is left to `whole`, in the part's
 * turn.
 */
NEVER_NULL struct lines *lines_for_parts(struct lines *whole, struct part_writer *writer);

/** After the last line of each part. */
void lines_end_part(struct lines *lines);
