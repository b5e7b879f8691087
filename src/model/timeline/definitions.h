/* Which of the dtracelets stored with a trace describes a class of its events. */
#pragma once

#include "ctf/reader.h"
#include "instruments/dtracelet.h"

/** A zeroed one is ready. */
struct definitions {
	struct arena *arena;
	string_vector recordings; /* whose files have been loaded */
	dtracelet_vector all;
	string_vector problems;
};

struct definition {
	const struct dtracelet *instrument; /* NULL if there is none */
	const struct dtracelet_packet *packet;
	size_t position; /* of the instrument, among all */
};

void definitions_fini(struct definitions *definitions);
struct definition definitions_find(struct definitions *definitions,
				   const struct ctf_event_class *class);

/** Whether the field holds a stack's id. `packet` may be NULL. */
bool is_stack_field(const struct dtracelet_packet *packet, const struct ctf_field *field);

/** The first label of an enumeration that applies to the value, or NULL. */
const char *state_name(const struct ctf_field *field, const struct ctf_value *value);

/** Of a field whose kind is CTF_FLOAT or before. */
static inline double number_in_field(const struct ctf_event *event, const struct ctf_field *field)
{
	const struct ctf_value *value = &event->values[field->slot];
	return field->kind == CTF_FLOAT ? value->f
	       : field->is_signed	? (double)value->i
					: (double)value->u;
}
