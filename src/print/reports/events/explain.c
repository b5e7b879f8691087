/* The key to a trace's printed lines: columns, contexts and fields, with types and meanings. */
#include "print/json.h"
#include "print/reports/events/glossary.h"
#include "print/reports/summary_output.h"

#include <inttypes.h>

#define MAX_LABELS_LISTED 8

static const char columns[] =
	"A line of 'tracelight print' reads\n"
	"\n"
	"  [19:52:06.617756425] (+0.000001667) HOST EVENT: { CONTEXT }, { CONTEXT }, { FIELDS }\n"
	"\n"
	"  [19:52:06.617756425]  when the event happened: local time of day, to the nanosecond\n"
	"  (+0.000001667)        the gap in seconds since the previous line, which may be of another\n"
	"                        thread or CPU. It is not a duration: a call lasts from its entry event\n"
	"                        to the same thread's exit event\n"
	"  HOST                  where it was recorded; a trace of one process adds :NAME:(PID)\n"
	"  EVENT                 what happened\n"
	"  { CONTEXT }           what the tracer adds to each event: where it ran, then who ran it\n"
	"  { FIELDS }            the event's own values\n";

static void describe_number(struct text *text, const struct ctf_field *field)
{
	static const char *const bases[] = {
		[2] = ", in binary", [8] = ", in octal", [10] = "", [16] = ", in hex"
	};
	text_printf(text, "%s %" PRIu64 "-bit %s%s", field->is_signed ? "signed" : "unsigned",
		    field->length, field->is_enum ? "enumeration" : "integer", bases[field->base]);
}

static void describe_type(struct text *text, const struct ctf_field *field)
{
	static const char *const nouns[] = {
		[CTF_BOOLEAN] = "boolean",   [CTF_BITS] = "bits",
		[CTF_TEXT] = "text",	     [CTF_BLOB] = "bytes",
		[CTF_STRUCT] = "structure",  [CTF_VARIANT] = "one of these",
		[CTF_OPTIONAL] = "optional "
	};
	if (field->kind == CTF_INTEGER || field->kind == CTF_WIDE_INTEGER)
		describe_number(text, field);
	else if (field->kind == CTF_FLOAT)
		text_printf(text, "%" PRIu64 "-bit float", field->length);
	else if (field->kind == CTF_ARRAY && field->extent == CTF_FIXED)
		text_printf(text, "array of %" PRIu64 ", each ", field->length);
	else
		text_printf(text, "%s",
			    field->kind == CTF_ARRAY ? "sequence, each " : nouns[field->kind]);

	if (field->kind == CTF_ARRAY || field->kind == CTF_OPTIONAL)
		describe_type(text, field->members);
	if (field->kind == CTF_TEXT && field->extent == CTF_FIXED)
		text_printf(text, " of up to %" PRIu64 " bytes", field->length);
	for (uint32_t i = 0; i < MIN(field->label_count, MAX_LABELS_LISTED); i++)
		text_printf(text, "%s%s", i ? ", " : " (", field->labels[i].name);
	if (field->label_count)
		text_printf(text, field->label_count > MAX_LABELS_LISTED ? ", ...)" : ")");
}

static void explain_field(struct sink *sink, int indent, const char *name,
			  const struct ctf_field *field, const char *meaning)
{
	if (!meaning && field->is_key)
		meaning = "gives the length or the form of a later field";
	AUTO_TEXT struct text line = { 0 }, type = { 0 };
	describe_type(&type, field);
	text_printf(&line, "%*s%-*s %-*s%s%s", indent, "", MAX(23 - indent, 0), name,
		    meaning ? 31 : 0, type.bytes, meaning ? " " : "", meaning ?: "");
	sink_put_visible(sink, line.bytes);
	sink_put(sink, "\n");

	while (field->kind == CTF_ARRAY || field->kind == CTF_OPTIONAL)
		field = field->members;
	for (uint32_t i = 0; i < field->member_count; i++)
		explain_field(sink, indent + 2, field->members[i].name, &field->members[i], NULL);
}

static void explain_contexts(struct sink *sink, struct arena *arena, const struct summary *summary)
{
	AUTO_FINI(map) explained = { 0 };
	vector_foreach(count, &summary->counts) {
		AUTO_VECTOR named_field_vector fields = { 0 };
		list_named_fields(arena, count->class, &fields);
		vector_foreach(named, &fields) {
			if (named->is_payload ||
			    map_get(&explained, named->name, strlen(named->name)))
				continue;
			sink_put(sink, explained.count ? "" : "\nContexts in this trace\n\n");
			map_put(&explained, named->name, strlen(named->name), sink);
			explain_field(sink, 2, named->name, named->field,
				      glossary_context(named->field->name));
		}
	}
}

static void explain_event(struct sink *sink, const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class), *meaning = glossary_event(name);
	sink_put(sink, "\n  ");
	sink_put_visible(sink, name);
	sink_printf(sink, "%s%s\n", meaning ? ": " : "", meaning ?: "");

	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct ctf_field *field = &payload->members[i];
		if (ctf_field_is_shown(field))
			explain_field(sink, 4, field->name, field,
				      field->is_key ? NULL : glossary_field(name, field->name));
	}
}

void summary_explain(struct sink *sink, const struct summary *summary)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	sink_put(sink, columns);
	if (!summary->events)
		return;
	if (!summary->has_times)
		sink_put(sink,
			 "\nThis trace has no clock, so its lines have neither time nor gap.\n");
	explain_contexts(sink, arena, summary);
	sink_put(
		sink,
		"\nEvents in this trace (where no meaning is given, the traced program defines it)\n");
	vector_foreach(count, &summary->counts)
		explain_event(sink, count->class);
}
