/*
 * Looking a field up by name, once for each event class. The field is the handle: its value in any
 * event of that class is then one load.
 */
#pragma once

#include "ctf/read/reader.h"

/** A member of the payload. NULL if there is none. */
const struct ctf_field *ctf_payload_field(const struct ctf_event_class *class, const char *name);

/** A member of the event's own context, the stream's (vtid) or the packet's (cpu_id); or NULL. */
const struct ctf_field *ctf_context_field(const struct ctf_event_class *class, const char *name);

/** Like ctf_context_field(), but NULL if the field is of another kind. */
static inline const struct ctf_field *ctf_context_of_kind(const struct ctf_event_class *class,
							  const char *name, enum ctf_kind kind)
{
	const struct ctf_field *field = ctf_context_field(class, name);
	return field && field->kind == kind ? field : NULL;
}

static inline const struct ctf_value *ctf_event_value(const struct ctf_event *event,
						      const struct ctf_field *field)
{
	return &event->values[field->slot];
}
