#include "ctf/write/schema.h"

#include <inttypes.h>
#include <string.h>

static const char integer_aliases[] =
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n\n";

static const char headers[] =
	"typealias integer { size = 32; align = 8; signed = false; map = clock.monotonic.value; }\n"
	"\t:= uint32_clock_monotonic_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }\n"
	"\t:= uint64_clock_monotonic_t;\n\n"
	"struct packet_context {\n"
	"\tuint64_clock_monotonic_t timestamp_begin;\n"
	"\tuint64_clock_monotonic_t timestamp_end;\n"
	"\tuint64_t content_size;\n"
	"\tuint64_t packet_size;\n"
	"\tuint64_t packet_seq_num;\n"
	"\tuint64_t events_discarded;\n"
	"\tuint32_t cpu_id;\n"
	"};\n\n"
	"struct event_header_large {\n"
	"\tenum : uint16_t { compact = 0 ... 65534, extended = 65535 } id;\n"
	"\tvariant <id> {\n"
	"\t\tstruct { uint32_clock_monotonic_t timestamp; } compact;\n"
	"\t\tstruct { uint32_t id; uint64_clock_monotonic_t timestamp; } extended;\n"
	"\t} v;\n"
	"} align(8);\n\n";

static void print_quoted(struct text *tsdl, const char *string)
{
	text_printf(tsdl, "\"");
	for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
		if (*at == '"' || *at == '\\')
			text_printf(tsdl, "\\%c", *at);
		else if (*at < ' ')
			text_printf(tsdl, "\\%03o", *at);
		else
			text_append(tsdl, at, 1);
	}
	text_printf(tsdl, "\"");
}

static void print_setting(struct text *tsdl, const char *key, const char *string)
{
	text_printf(tsdl, "\t%s = ", key);
	print_quoted(tsdl, string);
	text_printf(tsdl, ";\n");
}

void schema_print_trace(struct text *tsdl, const struct schema_trace *trace)
{
	text_printf(tsdl, "/* CTF 1.8 */\n\n%s", integer_aliases);
	text_printf(tsdl, "trace {\n"
			  "\tmajor = 1;\n"
			  "\tminor = 8;\n"
			  "\tuuid = \"00000000-0000-0000-0000-000000000000\";\n"
			  "\tbyte_order = le;\n"
			  "\tpacket.header := struct {\n"
			  "\t\tuint32_t magic;\n"
			  "\t\tuint8_t uuid[16];\n"
			  "\t\tuint32_t stream_id;\n"
			  "\t\tuint64_t stream_instance_id;\n"
			  "\t};\n"
			  "};\n\n"
			  "env {\n");
	for (size_t i = 0; i < trace->environment_count; i++) {
		const struct schema_setting *setting = &trace->environment[i];
		if (setting->text)
			print_setting(tsdl, setting->key, setting->text);
		else
			text_printf(tsdl, "\t%s = %" PRId64 ";\n", setting->key, setting->number);
	}
	text_printf(tsdl, "};\n\nclock {\n\tname = \"monotonic\";\n");
	if (trace->clock_uuid)
		print_setting(tsdl, "uuid", trace->clock_uuid);
	text_printf(tsdl,
		    "\tdescription = \"Monotonic Clock\";\n"
		    "\tfreq = 1000000000;\n"
		    "\toffset = %" PRIu64 ";\n"
		    "\tabsolute = TRUE;\n"
		    "};\n\n%s",
		    trace->clock_offset_ns, headers);
}

void schema_set_uuid(struct text *tsdl, const uint8_t uuid[16])
{
	char *at = strchr(tsdl->bytes, '"') + 1;
	for (int i = 0; i < 32; i++) {
		at += *at == '-';
		*at++ = "0123456789abcdef"[uuid[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	}
}

static void print_integer(struct text *tsdl, const struct schema_field *field)
{
	text_printf(tsdl,
		    "integer { size = %d; align = 8; signed = %d; encoding = %s; base = %d;%s }",
		    field->size * 8, field->is_signed, field->is_text ? "UTF8" : "none",
		    field->base ?: 10, field->is_big_endian ? " byte_order = be;" : "");
}

static void print_enumeration(struct text *tsdl, const struct schema_field *field)
{
	text_printf(tsdl, "enum : ");
	print_integer(tsdl, field);
	text_printf(tsdl, " {\n");
	for (size_t i = 0; i < field->label_count; i++) {
		const struct schema_label *label = &field->labels[i];
		text_printf(tsdl, "\t\t\t");
		print_quoted(tsdl, label->name);
		text_printf(tsdl, field->is_signed ? " = %" PRId64 : " = %" PRIu64, label->low);
		if (label->high != label->low)
			text_printf(tsdl, field->is_signed ? " ... %" PRId64 : " ... %" PRIu64,
				    label->high);
		text_printf(tsdl, ",\n");
	}
	text_printf(tsdl, "\t\t}");
}

/* Readers drop one leading underscore, which keeps a name from being taken for a keyword. */
static void print_struct(struct text *tsdl, const char *key, const struct schema_field *fields,
			 size_t count)
{
	text_printf(tsdl, "\t%s := struct {\n", key);
	for (size_t i = 0; i < count; i++) {
		const struct schema_field *field = &fields[i];
		text_printf(tsdl, "\t\t");
		if (field->shape == SCHEMA_STRING)
			text_printf(tsdl, "string");
		else if (field->shape == SCHEMA_FLOAT)
			text_printf(tsdl,
				    "floating_point { exp_dig = %d; mant_dig = %d; align = 8; }",
				    field->size == 4 ? 8 : 11, field->size == 4 ? 24 : 53);
		else if (field->label_count)
			print_enumeration(tsdl, field);
		else
			print_integer(tsdl, field);

		text_printf(tsdl, " _%s", field->name);
		if (field->shape == SCHEMA_ARRAY)
			text_printf(tsdl, "[%" PRIu32 "]", field->count);
		else if (field->shape == SCHEMA_SEQUENCE)
			text_printf(tsdl, "[ _%s ]", field[-1].name);
		text_printf(tsdl, ";\n");
	}
	text_printf(tsdl, "\t};\n");
}

void schema_print_channel(struct text *tsdl, uint32_t id, const struct schema_field *contexts,
			  size_t context_count)
{
	text_printf(tsdl,
		    "stream {\n"
		    "\tid = %" PRIu32 ";\n"
		    "\tevent.header := struct event_header_large;\n"
		    "\tpacket.context := struct packet_context;\n",
		    id);
	if (context_count)
		print_struct(tsdl, "event.context", contexts, context_count);
	text_printf(tsdl, "};\n\n");
}

void schema_print_event(struct text *tsdl, uint32_t channel_id, uint32_t id,
			const char *declaration)
{
	text_printf(tsdl, "event {\n\tid = %" PRIu32 ";\n\tstream_id = %" PRIu32 ";\n%s};\n\n", id,
		    channel_id, declaration);
}

void schema_print_declaration(struct text *tsdl, const struct schema_event *event)
{
	print_setting(tsdl, "name", event->name);
	if (event->has_level)
		text_printf(tsdl, "\tloglevel = %d;\n", event->level);
	if (event->model_uri)
		print_setting(tsdl, "model.emf.uri", event->model_uri);
	print_struct(tsdl, "fields", event->fields, event->field_count);
}
