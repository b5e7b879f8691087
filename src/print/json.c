#include "print/json.h"

#include "base/format/number.h"
#include "ctf/metadata/handle.h"

#include <math.h>

struct json_lines {
	struct json_writer writer;
	struct arena *arena;
	VECTOR(named_field_vector *) classes; /* by class index; NULL until needed */
};

size_t utf8_length(const uint8_t *text, size_t left)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	if (text[0] < 0x80)
		return 1;
	size_t length = __builtin_clz(~((uint32_t)text[0] << 24));
	if (length < 2 || length > 4 || length > left)
		return 0;
	uint32_t code = text[0] & 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if (text[i] >> 6 != 2)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= smallest[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length
											  : 0;
}

size_t printable_length(const uint8_t *text, size_t left)
{
	size_t length = utf8_length(text, left);
	bool is_control = text[0] < ' ' || text[0] == 0x7f ||
			  (length == 2 && text[0] == 0xc2 && text[1] < 0xa0);
	return is_control ? 0 : length;
}

static char *put_quote(const struct json_writer *writer, char *out)
{
	out[0] = out[1] = '"';
	return out + 1 + writer->doubles_quotes;
}

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

void json_put_text(const struct json_writer *writer, const char *text, size_t length)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length;
	char *out = put_quote(writer, sink_room(writer->sink));
	// Most text has nothing to escape, so that much goes without any other check.
	for (const uint8_t *stop = at + MIN(length, SINK_ROOM / 2); at < stop && is_plain(*at);)
		*out++ = (char)*at++;
	for (size_t count; at < end; at += count ?: 1) {
		out = sink_renew(writer->sink, out);
		count = 1;
		if (is_plain(*at)) {
			*out++ = (char)*at;
		} else if (*at == '"') {
			out = put_quote(writer, stpcpy(out, "\\"));
		} else if (*at == '\\' || *at == '\n' || *at == '\t') {
			out = stpcpy(out, *at == '\\' ? "\\\\" : *at == '\n' ? "\\n" : "\\t");
		} else {
			count = utf8_length(at, end - at);
			if (printable_length(at, end - at))
				out = mempcpy(out, at, count);
			else if (count) // the last byte of a control character is its code
				out = put_hex_byte(stpcpy(out, "\\u00"), at[count - 1]);
			else
				out = stpcpy(out, "\\ufffd");
		}
	}
	sink_commit(writer->sink, put_quote(writer, out));
}

void json_put_string(const struct json_writer *writer, const char *string)
{
	json_put_text(writer, string, strlen(string));
}

static void put_key(const struct json_writer *writer, const char *before, const char *key)
{
	sink_put(writer->sink, before);
	json_put_string(writer, key);
	sink_put(writer->sink, ":");
}

static void put_integer(const struct json_writer *writer, const struct ctf_field *field,
			uint64_t value)
{
	struct sink *sink = writer->sink;
	bool has_labels = field->is_enum || field->label_count;
	if (has_labels)
		put_key(writer, "{", "value");
	char *out = sink_room(sink);
	sink_commit(sink,
		    field->is_signed ? put_signed(out, (int64_t)value) : put_unsigned(out, value));
	if (!has_labels)
		return;

	put_key(writer, ",", "labels");
	sink_put(sink, "[");
	for (uint32_t i = 0, count = 0; i < field->label_count; i++) {
		if (ctf_label_applies(field, &field->labels[i], value)) {
			sink_put(sink, count++ ? "," : "");
			json_put_string(writer, field->labels[i].name);
		}
	}
	sink_put(sink, "]}");
}

static void put_float(const struct json_writer *writer, double number)
{
	if (isfinite(number))
		sink_commit(writer->sink, put_exact(sink_room(writer->sink), number));
	else
		json_put_string(writer, isnan(number) ? "NaN"
					: number > 0  ? "Infinity"
						      : "-Infinity");
}

static void put_blob(const struct json_writer *writer, const struct ctf_value *value)
{
	char *out = put_quote(writer, sink_room(writer->sink));
	for (uint64_t i = 0; i < value->length; i++)
		out = put_hex_byte(sink_renew(writer->sink, out), value->bytes[i]);
	sink_commit(writer->sink, put_quote(writer, out));
}

static void put_struct(const struct json_writer *writer, const struct ctf_field *field,
		       const struct ctf_value *values)
{
	sink_put(writer->sink, "{");
	for (uint32_t i = 0; i < field->member_count; i++) {
		put_key(writer, i ? "," : "", field->members[i].name);
		json_put_value(writer, &field->members[i], values);
	}
	sink_put(writer->sink, "}");
}

void json_put_value(const struct json_writer *writer, const struct ctf_field *field,
		    const struct ctf_value *values)
{
	struct sink *sink = writer->sink;
	const struct ctf_value *value = &values[field->slot];
	switch (field->kind) {
	case CTF_INTEGER:
	case CTF_BITS:
		put_integer(writer, field, value->u);
		break;
	case CTF_BOOLEAN:
		sink_put(sink, value->u ? "true" : "false");
		break;
	case CTF_FLOAT:
		put_float(writer, value->f);
		break;
	case CTF_WIDE_INTEGER:
		sink_commit(sink, put_wide(sink_room(sink), field, value, 10));
		break;
	case CTF_TEXT:
		json_put_text(writer, value->text, value->length);
		break;
	case CTF_BLOB:
		put_blob(writer, value);
		break;
	case CTF_STRUCT:
		put_struct(writer, field, values);
		break;
	case CTF_ARRAY:
		sink_put(sink, "[");
		for (uint64_t i = 0; i < value->length; i++) {
			sink_put(sink, i ? "," : "");
			json_put_value(writer, field->members, ctf_element(field, value, i));
		}
		sink_put(sink, "]");
		break;
	case CTF_VARIANT:
		put_key(writer, "{", field->members[value->u].name);
		json_put_value(writer, &field->members[value->u], values);
		sink_put(sink, "}");
		break;
	case CTF_OPTIONAL:
		if (ctf_chosen(field, value))
			json_put_value(writer, field->members, values);
		else
			sink_put(sink, "null");
	}
}

void list_named_fields(struct arena *arena, const struct ctf_event_class *class,
		       named_field_vector *fields)
{
	for (int scope = CTF_PACKET_CONTEXT; scope < CTF_SCOPE_COUNT; scope++) {
		const struct ctf_field *root = class->scopes[scope];
		for (uint32_t i = 0; root && scope != CTF_EVENT_HEADER && i < root->member_count;
		     i++) {
			const struct ctf_field *field = &root->members[i];
			struct named_field named = { field->name, field, scope == CTF_PAYLOAD };
			if (!ctf_field_is_shown(field))
				continue;
			if (!named.is_payload && ctf_context_field(class, field->name) != field)
				named.name = arena_printf(arena, "%s.%s",
							  scope == CTF_PACKET_CONTEXT ? "packet"
										      : "stream",
							  field->name);
			else if (named.is_payload && ctf_payload_field(class, field->name) != field)
				named.name = arena_printf(arena, "%s.%u", field->name, i);
			vector_push(fields, named);
		}
	}
}

struct json_lines *json_lines_new(struct sink *sink)
{
	struct json_lines *lines = NEW(struct json_lines);
	lines->writer.sink = sink;
	lines->arena = arena_new();
	return lines;
}

void json_lines_free(struct json_lines *lines)
{
	vector_foreach(fields, &lines->classes)
		if (*fields)
			vector_fini(*fields);
	vector_fini(&lines->classes);
	arena_free(lines->arena);
	free(lines);
}

static const named_field_vector *fields_of(struct json_lines *lines,
					   const struct ctf_event_class *class)
{
	while (lines->classes.count <= class->index)
		vector_push(&lines->classes, NULL);
	named_field_vector **fields = &lines->classes.items[class->index];
	if (!*fields) {
		*fields = ARENA_NEW(lines->arena, named_field_vector);
		list_named_fields(lines->arena, class, *fields);
	}
	return *fields;
}

static void put_part(const struct json_writer *writer, const named_field_vector *fields,
		     bool is_payload, const struct ctf_value *values)
{
	const char *separator = "";
	vector_foreach(named, fields) {
		if (named->is_payload != is_payload)
			continue;
		put_key(writer, separator, named->name);
		json_put_value(writer, named->field, values);
		separator = ",";
	}
}

void json_lines_print(struct json_lines *lines, const struct ctf_event *event)
{
	const struct json_writer *writer = &lines->writer;
	const named_field_vector *fields = fields_of(lines, event->class);
	struct sink *sink = writer->sink;
	char *out = stpcpy(sink_room(sink), "{\"time_ns\":");
	out = event->stream->class->clock ? put_signed(out, event->time_ns) : stpcpy(out, "null");
	sink_commit(sink, stpcpy(out, ",\"trace\":"));
	json_put_string(writer, event->stream->trace->name);
	sink_put(sink, ",\"event\":");
	json_put_string(writer, ctf_event_class_name(event->class));
	sink_put(sink, ",\"context\":{");
	put_part(writer, fields, false, event->values);
	sink_put(sink, "},\"payload\":{");
	put_part(writer, fields, true, event->values);
	sink_put(sink, "}}\n");
}
