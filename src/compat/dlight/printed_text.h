/*
 * The text that a dtracelet's script prints, read as DLight read it: each line is a record.
 *
 * A script may build a line from several actions, even over several firings, so its output is
 * gathered here until a newline comes. A line that fits no packet becomes the event ID:printed.
 */
#pragma once

#include "compat/dlight/script_line.h"
#include "record/dlang/firing.h"

struct printed_text;

/** Takes a line that fits a packet. It may change the values, whose stacks are 0. */
typedef void record_handler(void *context, const struct dtracelet_packet *packet,
			    struct collected_value *values);

/** Declares ID:printed. Each such event gets what `origin` holds when its line ends. */
NEVER_NULL struct printed_text *printed_text_new(struct collector_host *host,
						 const struct collected_origin *origin,
						 record_handler *on_record, void *context);
void printed_text_free(struct printed_text *text);

/** Append what a printf(), trace() or printa() prints. */
void printed_text_add(struct printed_text *text, const struct output *output);
bool printed_text_is_empty(const struct printed_text *text);

/** Hand over and remove each whole line. */
void printed_text_take_lines(struct printed_text *text);

/** Hand over a last line that has no newline. */
void printed_text_finish(struct printed_text *text);
