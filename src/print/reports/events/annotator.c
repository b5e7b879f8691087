#include "print/reports/events/annotator.h"

#include "base/format/json_writer.h"
#include "ctf/metadata/handle.h"
#include "print/fields_text.h"
#include "print/time_text.h"

#include <assert.h>
#include <inttypes.h>

/* A call or span that the current event ends. */
struct ending {
	const struct span_kind *kind;
	enum span_outcome outcome;
	uint64_t duration_ns;
};

/* The field of a class that holds an address in code. */
struct code_field {
	bool is_looked_up, is_return_address;
	const struct ctf_field *field; /* NULL if the class has none */
};

struct annotator {
	struct model *model;
	struct annotator_options options;
	VECTOR(struct ending) endings;
	VECTOR(struct code_field) code_fields; /* by class index */
	struct text binary, function, file_line;
};

static void note_ending(void *context, const struct span *span)
{
	struct annotator *annotator = context;
	if (span->outcome != SPAN_UNFINISHED && span->outcome != SPAN_ID_REUSED)
		vector_push(&annotator->endings,
			    (struct ending){ span->kind, span->outcome,
					     elapsed_ns(span->begin_ns, span->end_ns) });
}

struct annotator *annotator_new(struct model *model, const struct annotator_options *options)
{
	struct annotator *annotator = NEW(struct annotator);
	annotator->model = model;
	annotator->options = *options;
	if (options->durations)
		model_observe(model, &(struct model_observer){ .call = note_ending,
							       .span = note_ending,
							       .context = annotator });
	return annotator;
}

void annotator_free(struct annotator *annotator)
{
	vector_fini(&annotator->endings);
	vector_fini(&annotator->code_fields);
	text_fini(&annotator->binary);
	text_fini(&annotator->function);
	text_fini(&annotator->file_line);
	free(annotator);
}

static const struct code_field *code_field_of(struct annotator *annotator,
					      const struct ctf_event_class *class)
{
	struct code_field *code = vector_slot(&annotator->code_fields, class->index);
	if (!code->is_looked_up) {
		const struct ctf_field *function = function_field_of(class);
		const struct ctf_field *field = function ?: ctf_context_field(class, "ip");
		*code = (struct code_field){ .is_looked_up = true,
					     .is_return_address = !function,
					     .field = field && field->kind == CTF_INTEGER ? field
											  : NULL };
	}
	return code;
}

/* In babeltrace2's forms. All are left empty if the event has no address in a known binary. */
static void describe_code(struct annotator *annotator, const struct ctf_event *event)
{
	const struct code_field *code = code_field_of(annotator, event->class);
	if (!code->field)
		return;
	struct code_place place =
		model_resolve(annotator->model, model_thread(annotator->model)->process,
			      ctf_event_value(event, code->field)->u, code->is_return_address);
	if (place.binary)
		text_printf(&annotator->binary, "%s+0x%" PRIx64, basename(place.binary),
			    place.binary_offset);
	if (place.symbol.function)
		text_printf(&annotator->function, "%s+%#" PRIx64, place.symbol.function,
			    place.symbol.offset);
	if (place.symbol.file)
		text_printf(&annotator->file_line, "%s:%d", basename(place.symbol.file),
			    place.symbol.line);
}

void annotator_take(struct annotator *annotator, const struct ctf_event *event)
{
	annotator->endings.count = 0;
	model_take(annotator->model, event);
	annotator->binary.length = annotator->function.length = annotator->file_line.length = 0;
	if (annotator->options.debug_info)
		describe_code(annotator, event);
}

/* A sink is flushed before a write and never after it, so what was written last is still there. */
static void take_back(struct sink *sink, const char *end_of_line)
{
	sink->at -= strlen(end_of_line);
	assert(sink->at >= sink->bytes && *sink->at == *end_of_line);
}

static void put_ending(struct sink *sink, const struct ending *ending)
{
	sink_put(sink, " <");
	if (ending->kind->is_from_rule) {
		put_plain_string(sink, ending->kind->name);
		sink_put(sink, " ");
	}
	if (ending->outcome == SPAN_NO_BEGIN)
		sink_put(sink, "?");
	else
		sink_commit(sink, put_seconds(sink_room(sink), ending->duration_ns));
	sink_put(sink, ending->outcome == SPAN_ACROSS_LOSS ? "? across lost events>" : ">");
}

static void put_quoted(struct sink *sink, const char *before, const struct text *text)
{
	sink_put(sink, before);
	sink_put(sink, "\"");
	put_plain_text(sink, text->bytes, text->length);
	sink_put(sink, "\"");
}

void annotator_extend_text(struct annotator *annotator, struct sink *sink)
{
	take_back(sink, "\n");
	if (annotator->binary.length) {
		put_quoted(sink, ", { debug_info = { bin = ", &annotator->binary);
		put_quoted(sink, ", func = ", &annotator->function);
		put_quoted(sink, ", src = ", &annotator->file_line);
		sink_put(sink, " } }");
	}
	vector_foreach(ending, &annotator->endings)
		put_ending(sink, ending);
	sink_put(sink, "\n");
}

static void put_member(struct json_writer *json, const char *key, const struct text *text)
{
	json_put_string(json, key, text->length ? text->bytes : NULL);
}

static void put_endings(struct json_writer *json, const struct annotator *annotator)
{
	json_begin_array(json, "ends");
	vector_foreach(ending, &annotator->endings) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", ending->kind->name);
		if (ending->outcome == SPAN_NO_BEGIN)
			json_put_null(json, "duration_ns");
		else
			json_put_uint(json, "duration_ns", ending->duration_ns);
		json_put_bool(json, "across_loss", ending->outcome == SPAN_ACROSS_LOSS);
		json_end_object(json);
	}
	json_end_array(json);
}

void annotator_extend_json(struct annotator *annotator, struct sink *sink)
{
	struct json_writer json = { .sink = sink, .needs_comma = true };
	take_back(sink, "}\n");
	if (annotator->binary.length) {
		json_begin_object(&json, "debug_info");
		put_member(&json, "bin", &annotator->binary);
		put_member(&json, "func", &annotator->function);
		put_member(&json, "src", &annotator->file_line);
		json_end_object(&json);
	}
	if (annotator->endings.count)
		put_endings(&json, annotator);
	json_end_object(&json);
	json_end_document(&json);
}
