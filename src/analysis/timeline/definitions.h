/*
 * A recording stores the definition (the "dtracelet") of each instrument that it used, which says
 * how to draw that instrument's events. This module loads them, finds the one for an event class,
 * and reads the fields that its graphs name.
 */
#pragma once

#include "ctf/read/reader.h"
#include "trace/instruments/dtracelet.h"

/** The instruments that have been loaded so far. A zeroed one is ready to use. */
struct definitions {
	struct arena *arena;
	string_vector recordings; /* whose files have been loaded */
	dtracelet_vector all;
	string_vector problems;
};

struct definition {
	const struct dtracelet *instrument; /* NULL if there is none */
	const struct dtracelet_packet *packet;
	size_t position; /* the instrument's index in `all` */
};

void definitions_fini(struct definitions *definitions);
struct definition definitions_find(struct definitions *definitions,
				   const struct ctf_event_class *class);

/** Whether the field holds a stack's id. `packet` may be NULL. */
bool is_stack_field(const struct dtracelet_packet *packet, const struct ctf_field *field);

/** The first label of an enumeration that applies to the value, or NULL. */
const char *state_name(const struct ctf_field *field, const struct ctf_value *value);

/** The graph at an index that counts through all the instrument's views, or NULL past the last. */
const struct dtracelet_graph *instrument_graph(const struct dtracelet *instrument, size_t index);

/** The number or text that a graph names, in the payload or a context; or NULL. */
const struct ctf_field *drawn_field(const struct ctf_event_class *class, const char *name);

struct value_text {
	char text[256];
};

/** Format the value of a drawn_field(), to name a lane or an item. */
struct value_text text_of_value(const struct ctf_event *event, const struct ctf_field *field);

/** The field must be numeric: its kind is CTF_FLOAT or an earlier one. */
static inline double number_in_field(const struct ctf_event *event, const struct ctf_field *field)
{
	const struct ctf_value *value = &event->values[field->slot];
	return field->kind == CTF_FLOAT ? value->f
	       : field->is_signed	? (double)value->i
					: (double)value->u;
}
