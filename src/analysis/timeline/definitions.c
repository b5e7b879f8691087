#include "analysis/timeline/definitions.h"

#include "analysis/model/stacks.h"
#include "ctf/metadata/handle.h"
#include "trace/instruments/stored.h"

#include <inttypes.h>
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
	if (strings_contain(&definitions->recordings, recording))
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

struct value_text text_of_value(const struct ctf_event *event, const struct ctf_field *field)
{
	const struct ctf_value *value = ctf_event_value(event, field);
	const char *state = state_name(field, value);
	struct value_text out;
	size_t size = sizeof(out.text);
	if (state)
		snprintf(out.text, size, "%s", state);
	else if (field->kind == CTF_TEXT)
		snprintf(out.text, size, "%.*s", (int)MIN(value->length, size), value->text);
	else if (field->kind == CTF_FLOAT)
		snprintf(out.text, size, "%g", value->f);
	else
		snprintf(out.text, size, field->is_signed ? "%" PRId64 : "%" PRIu64, value->u);
	return out;
}

const struct ctf_field *drawn_field(const struct ctf_event_class *class, const char *name)
{
	const struct ctf_field *field =
		name ? ctf_payload_field(class, name) ?: ctf_context_field(class, name) : NULL;
	return field && (field->kind <= CTF_FLOAT || field->kind == CTF_TEXT) ? field : NULL;
}

const struct dtracelet_graph *instrument_graph(const struct dtracelet *instrument, size_t index)
{
	for (size_t i = 0; i < instrument->view_count; index -= instrument->views[i++].graph_count)
		if (index < instrument->views[i].graph_count)
			return &instrument->views[i].graphs[index];
	return NULL;
}
