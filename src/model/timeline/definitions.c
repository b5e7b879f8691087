#include "model/timeline/definitions.h"

#include "instruments/stored.h"
#include "model/stacks.h"

#include <string.h>

void definitions_fini(struct definitions *definitions)
{
	auto_arena_free(&definitions->arena);
	vector_fini(&definitions->recordings);
	vector_fini(&definitions->all);
	vector_fini(&definitions->problems);
}

static void load_once(struct definitions *definitions, const char *recording)
{
	vector_foreach(loaded, &definitions->recordings)
		if (strcmp(*loaded, recording) == 0)
			return;
	definitions->arena = definitions->arena ?: arena_new();
	vector_push(&definitions->recordings, arena_strdup(definitions->arena, recording));
	stored_instruments_load(definitions->arena, recording, &definitions->all,
				&definitions->problems);
}

struct definition definitions_find(struct definitions *definitions,
				   const struct ctf_event_class *class)
{
	if (class->trace->recording_path)
		load_once(definitions, class->trace->recording_path);
	for (size_t position = 0; position < definitions->all.count; position++) {
		const struct dtracelet *instrument = definitions->all.items[position];
		for (size_t i = 0; i < instrument->packet_count; i++)
			if (strcmp(instrument->packets[i].event_name,
				   ctf_event_class_name(class)) == 0)
				return (struct definition){ instrument, &instrument->packets[i],
							    position };
	}
	return (struct definition){ 0 };
}

bool is_stack_field(const struct dtracelet_packet *packet, const struct ctf_field *field)
{
	const struct dtracelet_field *defined =
		packet ? dtracelet_find_field(packet, field->name) : NULL;
	return field_is_stack(field) ||
	       (field->kind == CTF_INTEGER && defined && defined->type == FIELD_STACK);
}

const char *state_name(const struct ctf_field *field, const struct ctf_value *value)
{
	for (uint32_t i = 0; field->kind == CTF_INTEGER && i < field->label_count; i++)
		if (ctf_label_applies(field, &field->labels[i], value->u))
			return field->labels[i].name;
	return NULL;
}
