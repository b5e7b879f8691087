/* Events and the values of their fields as JSON, in the forms that docs/reading.md lists. */
#pragma once

#include "base/format/json_writer.h"
#include "print/lines.h"

void json_put_field(struct json_writer *json, const char *key, const struct ctf_field *field,
		    const struct ctf_value *values);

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
 * List the fields of a class: its contexts, then its payload. A context that an inner one hides is
 * called `packet.NAME` or `stream.NAME`.
 */
void list_named_fields(struct arena *arena, const struct ctf_event_class *class,
		       named_field_vector *fields);

/** The contexts or the payload of one event class as an object, with its keys escaped only once. */
struct event_object {
	struct event_member *members;
	size_t count;
};

struct event_object event_object_prepare(struct arena *arena, const struct ctf_event_class *class,
					 bool is_payload);
void json_put_event_object(struct json_writer *json, const char *key, struct event_object object,
			   const struct ctf_value *values);

/** For a template: what json_put_field() writes, and an object of such values. */
void template_add_json_value(struct template_builder *builder, const struct ctf_field *field,
			     bool doubles_quotes);
void template_add_json_object(struct template_builder *builder, const named_field_vector *fields,
			      bool doubles_quotes);

/** JSON Lines: time_ns, trace, event, context and payload. */
NEVER_NULL struct lines *json_lines_new(struct sink *sink);
