#include "compat/dlight/printed_text.h"

#include <inttypes.h>
#include <string.h>

/* A line that grows past this is ended, so that memory stays bounded. */
#define LINE_LIMIT (64 << 10)

struct printed_text {
	struct collector_host *host;
	const struct collected_origin *origin;
	record_handler *on_record;
	void *context;
	struct arena *arena;
	uint32_t printed_class;
	bool has_warned;
	struct text pending;

	/* These are kept between calls only to save allocations. */
	struct text escaped;
	VECTOR(struct value) values;
	struct script_line line;
};

struct printed_text *printed_text_new(struct collector_host *host,
				      const struct collected_origin *origin,
				      record_handler *on_record, void *context)
{
	static const struct dtracelet_field field = { .name = "text", .type = FIELD_STRING };
	struct printed_text *text = NEW(struct printed_text);
	*text = (struct printed_text){ .host = host,
				       .origin = origin,
				       .on_record = on_record,
				       .context = context,
				       .arena = arena_new() };
	struct dtracelet_packet printed = {
		.event_name = dtracelet_event_name(text->arena, host->instrument->id, "printed"),
		.fields = &field,
		.field_count = 1,
	};
	struct schema_event schema = dtracelet_schema(text->arena, &printed);
	text->printed_class = host->declare(host, &schema);
	return text;
}

void printed_text_free(struct printed_text *text)
{
	text_fini(&text->pending);
	text_fini(&text->escaped);
	text_fini(&text->line.strings);
	vector_fini(&text->values);
	arena_free(text->arena);
	free(text);
}

static bool is_text(const struct value *value)
{
	return value->kind == VALUE_STRING || value->kind == VALUE_SYMBOL;
}

static void add_formatted(struct printed_text *text, const struct output *output)
{
	text->escaped.length = text->values.count = 0;
	for (size_t i = 0; i < output->value_count; i++) {
		vector_push(&text->values, output->values[i]);
		if (is_text(&output->values[i]))
			script_line_escape(&text->escaped, output->values[i].text);
	}
	const char *next = text->escaped.bytes;
	vector_foreach(value, &text->values) {
		if (is_text(value)) {
			value->text = next;
			next += strlen(next) + 1;
		}
	}
	format_render(&text->pending, output->format, text->values.items);
}

static void add_plain(struct text *to, const struct value *value)
{
	if (value->kind == VALUE_INTEGER)
		text_printf(to, value->is_signed ? "%" PRId64 : "%" PRIu64, value->number);
	else if (value->kind == VALUE_DISTRIBUTION)
		format_lines(to, value);
	else if (is_text(value))
		text_printf(to, "%s", value->text);
}

void printed_text_add(struct printed_text *text, const struct output *output)
{
	if (output->kind == OUTPUT_PRINTF)
		return add_formatted(text, output);
	for (size_t i = 0; i < output->value_count; i++) {
		add_plain(&text->pending, &output->values[i]);
		if (output->kind == OUTPUT_ROW)
			text_append(&text->pending, i + 1 < output->value_count ? " " : "\n", 1);
	}
}

bool printed_text_is_empty(const struct printed_text *text)
{
	return !text->pending.length;
}

static void take_line(struct printed_text *text, char *line)
{
	struct collector_host *host = text->host;
	if (!line[strspn(line, " \t\r")])
		return;
	AUTO(error_free) struct error *err = script_line_parse(host->instrument, line, &text->line);
	if (!err)
		return text->on_record(text->context, &host->instrument->packets[text->line.packet],
				       text->line.values);
	if (!text->has_warned)
		host->warn(host,
			   "%s printed a line that is no record, since %s; such lines are "
			   "kept as text",
			   host->instrument->id, err->message);
	text->has_warned = true;
	script_line_unescape(line);
	host->emit(host, text->printed_class, text->origin,
		   &(struct collected_value){ .text = line });
}

void printed_text_take_lines(struct printed_text *text)
{
	struct text *pending = &text->pending;
	if (!pending->length)
		return;
	char *line = pending->bytes, *end = line + pending->length;
	for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		*newline = '\0';
		take_line(text, line);
	}
	text_drop(pending, line - pending->bytes);
	if (pending->length > LINE_LIMIT)
		printed_text_finish(text);
}

void printed_text_finish(struct printed_text *text)
{
	if (text->pending.length)
		take_line(text, text->pending.bytes);
	text->pending.length = 0;
}
