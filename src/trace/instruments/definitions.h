/*
 * A recording stores the definition (the "dtracelet") of each instrument that it used, which says
 * how to draw that instrument's events, and so which of them are spans. This module loads them,
 * finds the one for an event class, and reads the fields that its graphs name.
 */
#pragma once

#include "ctf/read/reader.h"
#include "trace/instruments/dtracelet.h"

/** The instruments that have been loaded so far. A zeroed one is ready to use. */
struct definitions {
	struct arena *arena;
	string_vector recordings; /* whose files have been loaded */
	dtracelet_vector all;	  /* in the order of the recordings */
	string_vector problems;
};

struct definition {
	const struct dtracelet *instrument; /* NULL if there is none */
	const struct dtracelet_packet *packet;
	size_t position; /* in `all`, of the first with its id and text */
};

void definitions_fini(struct definitions *definitions);
struct definition definitions_find(struct definitions *definitions,
				   const struct ctf_event_class *class);

/** The names of the fields that place a record in time. */
struct span_fields {
	const char *timestamp; /* may be NULL */
	const char *duration;
};

/** Whether a packet's events are spans: a graph gives them a duration, and they are nothing else.
 */
bool packet_is_span(const struct dtracelet *instrument, const struct dtracelet_packet *packet,
		    struct span_fields *fields);

/**
 * How long before its event a record begins, by its timestamp field, which may be NULL. A timestamp
 * that is after the event, or that puts the whole record well before the trace, must be on some
 * other clock, and gives 0. `into_trace_ns` is how long after the trace's first event this one is.
 */
uint64_t record_age_ns(const struct ctf_event *event, const struct ctf_field *timestamp,
		       uint64_t length_ns, uint64_t into_trace_ns);

/** The first label of an enumeration that applies to the value, or NULL. */
const char *state_name(const struct ctf_field *field, const struct ctf_value *value);

/** The graph at an index that counts through all the instrument's views, or NULL past the last. */
const struct dtracelet_graph *instrument_graph(const struct dtracelet *instrument, size_t index);

/** The number or text that a graph names, in the payload or a context; or NULL. */
const struct ctf_field *drawn_field(const struct ctf_event_class *class, const char *name);

/** The same, but NULL for a text. */
const struct ctf_field *drawn_number(const struct ctf_event_class *class, const char *name);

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
