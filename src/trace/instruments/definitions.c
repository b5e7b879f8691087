#include "trace/instruments/definitions.h"

#include "base/format/units.h"
#include "base/text.h"
#include "ctf/metadata/handle.h"
#include "trace/instruments/stored.h"
#include "trace/side_files.h"

#include <inttypes.h>
#include <string.h>

/* The first event of a trace can tell of a period that is over. */
#define TIMESTAMP_SLACK_NS (2 * NS_PER_SEC)

/* These have durations too, but the model makes lock waits and holds, I/O and sleeps of them. */
#define EVENTS_OF_OTHER_FACTS "locks:wait locks:idle locks:hold read_write:io off_cpu:block"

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

static bool is_stored_in(const struct dtracelet *instrument, const char *recording)
{
	const char *rest = instrument->path;
	return skip_prefix(&rest, recording) && starts_with(rest, "/" INSTRUMENTS_FOLDER "/");
}

/* The chunks of a session each have a copy of an instrument, and share its lanes. */
static size_t first_position(const struct definitions *definitions,
			     const struct dtracelet *instrument)
{
	for (size_t position = 0;; position++) {
		const struct dtracelet *other = definitions->all.items[position];
		if (strcmp(other->id, instrument->id) == 0 && other->size == instrument->size &&
		    memcmp(other->bytes, instrument->bytes, other->size) == 0)
			return position;
	}
}

struct definition definitions_find(struct definitions *definitions,
				   const struct ctf_event_class *class)
{
	const char *recording = class->trace->recording_path;
	if (!recording)
		return (struct definition){ 0 };
	load_once(definitions, recording);
	vector_foreach(each, &definitions->all) {
		const struct dtracelet *instrument = *each;
		for (size_t i = 0; i < instrument->packet_count; i++)
			if (strcmp(instrument->packets[i].event_name,
				   ctf_event_class_name(class)) == 0 &&
			    is_stored_in(instrument, recording))
				return (struct definition){ instrument, &instrument->packets[i],
							    first_position(definitions,
									   instrument) };
	}
	return (struct definition){ 0 };
}

static bool has_any_field(const struct dtracelet_packet *packet, const char *name)
{
	return !name || dtracelet_find_field(packet, name);
}

static bool gives_duration(const struct dtracelet_graph *graph,
			   const struct dtracelet_packet *packet)
{
	bool has_key = has_any_field(packet, graph->key) || is_one_of(graph->key, "vpid vtid");
	return graph->duration && has_key && has_any_field(packet, graph->duration) &&
	       has_any_field(packet, graph->color) && has_any_field(packet, graph->height);
}

bool packet_is_span(const struct dtracelet *instrument, const struct dtracelet_packet *packet,
		    struct span_fields *fields)
{
	if (is_one_of(packet->event_name, EVENTS_OF_OTHER_FACTS))
		return false;
	for (size_t i = 0; i < instrument->view_count; i++) {
		const struct dtracelet_view *view = &instrument->views[i];
		for (size_t j = 0; j < view->graph_count; j++) {
			*fields = (struct span_fields){ view->timestamp, view->graphs[j].duration };
			if (gives_duration(&view->graphs[j], packet))
				return true;
		}
	}
	return false;
}

uint64_t record_age_ns(const struct ctf_event *event, const struct ctf_field *timestamp,
		       uint64_t length_ns, uint64_t into_trace_ns)
{
	double since = timestamp ? number_in_field(event, timestamp) : -1;
	if (!(since >= 0 && since < 0x1p64))
		return 0;
	uint64_t since_ns = timestamp->kind == CTF_FLOAT ? (uint64_t)since
							 : ctf_event_value(event, timestamp)->u;
	uint64_t age_ns = since_ns < event->cycles ? event->cycles - since_ns : 0;
	return age_ns > into_trace_ns + length_ns + TIMESTAMP_SLACK_NS ? 0 : age_ns;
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

const struct ctf_field *drawn_number(const struct ctf_event_class *class, const char *name)
{
	const struct ctf_field *field = drawn_field(class, name);
	return field && field->kind != CTF_TEXT ? field : NULL;
}

const struct dtracelet_graph *instrument_graph(const struct dtracelet *instrument, size_t index)
{
	for (size_t i = 0; i < instrument->view_count; index -= instrument->views[i++].graph_count)
		if (index < instrument->views[i].graph_count)
			return &instrument->views[i].graphs[index];
	return NULL;
}
