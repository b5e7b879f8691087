/*
 * Events and values as JSON. Text that is not UTF-8 gets U+FFFD, and control characters are
 * escaped.
 */
#pragma once

#include "base/format/sink.h"
#include "ctf/read/reader.h"

struct json_writer {
	struct sink *sink;
	bool doubles_quotes; /* for JSON inside a CSV cell */
};

void json_put_text(const struct json_writer *writer, const char *text, size_t length);
void json_put_string(const struct json_writer *writer, const char *string);
void json_put_value(const struct json_writer *writer, const struct ctf_field *field,
		    const struct ctf_value *values);

/** The length of the UTF-8 sequence at `text`, or 0 if it is not a valid one. */
size_t utf8_length(const uint8_t *text, size_t left);

/** The length of the character at `text`, or 0 if it is a control character or not UTF-8. */
size_t printable_length(const uint8_t *text, size_t left);

/**
 * A field at the top of a context or payload, under a name that is unique in its part of the
 * event.
 */
struct named_field {
	const char *name;
	const struct ctf_field *field;
	bool is_payload;
};

typedef VECTOR(struct named_field) named_field_vector;

/**
 * Contexts, then payload. A context that an inner one hides is called `packet.NAME` or
 * `stream.NAME`.
 */
void list_named_fields(struct arena *arena, const struct ctf_event_class *class,
		       named_field_vector *fields);

/** JSON Lines: time_ns, trace, event, context and payload. All events must come from one reader. */
struct json_lines;

NEVER_NULL struct json_lines *json_lines_new(struct sink *sink);
void json_lines_free(struct json_lines *lines);
DEFINE_AUTO(json_lines_free, struct json_lines *)
void json_lines_print(struct json_lines *lines, const struct ctf_event *event);
