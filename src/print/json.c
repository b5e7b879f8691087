#include "print/json.h"

#include "ctf/metadata/handle.h"
#include "print/fields_text.h"

struct event_member {
	const char *prefix; /* the key and its colon, after a comma unless it is the first */
	size_t prefix_length;
	const struct ctf_field *field;
};

static ALWAYS_INLINE void put_integer(struct json_writer *json, const char *key,
				      const struct ctf_field *field, uint64_t value)
{
	if (field->is_signed)
		json_put_int(json, key, (int64_t)value);
	else
		json_put_uint(json, key, value);
}

static void put_enumeration(struct json_writer *json, const char *key,
			    const struct ctf_field *field, uint64_t value)
{
	json_begin_object(json, key);
	put_integer(json, "value", field, value);
	json_begin_array(json, "labels");
	for (uint32_t i = 0; i < field->label_count; i++)
		if (ctf_label_applies(field, &field->labels[i], value))
			json_put_string(json, NULL, field->labels[i].name);
	json_end_array(json);
	json_end_object(json);
}

static void put_object(struct json_writer *json, const char *key, const struct ctf_field *members,
		       uint32_t count, const struct ctf_value *values)
{
	json_begin_object(json, key);
	for (uint32_t i = 0; i < count; i++)
		json_put_field(json, members[i].name, &members[i], values);
	json_end_object(json);
}

void json_put_field(struct json_writer *json, const char *key, const struct ctf_field *field,
		    const struct ctf_value *values)
{
	const struct ctf_value *value = &values[field->slot];
	switch (field->kind) {
	case CTF_INTEGER:
	case CTF_BITS:
		if (field->is_enum || field->label_count)
			put_enumeration(json, key, field, value->u);
		else
			put_integer(json, key, field, value->u);
		break;
	case CTF_BOOLEAN:
		json_put_bool(json, key, value->u);
		break;
	case CTF_FLOAT:
		json_put_double(json, key, value->f);
		break;
	case CTF_WIDE_INTEGER:
		sink_commit(json->sink, put_wide(json_value_room(json, key), field, value, 10));
		break;
	case CTF_TEXT:
		json_put_text(json, key, value->text, value->length);
		break;
	case CTF_BLOB:
		json_put_hex(json, key, value->bytes, value->length);
		break;
	case CTF_STRUCT:
		put_object(json, key, field->members, field->member_count, values);
		break;
	case CTF_ARRAY:
		json_begin_array(json, key);
		for (uint64_t i = 0; i < value->length; i++)
			json_put_field(json, NULL, field->members, ctf_element(field, value, i));
		json_end_array(json);
		break;
	case CTF_VARIANT:
		put_object(json, key, &field->members[value->u], 1, values);
		break;
	case CTF_OPTIONAL:
		if (ctf_chosen(field, value))
			json_put_field(json, key, field->members, values);
		else
			json_put_null(json, key);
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

struct event_object event_object_prepare(struct arena *arena, const struct ctf_event_class *class,
					 bool is_payload)
{
	AUTO_VECTOR named_field_vector fields = { 0 };
	list_named_fields(arena, class, &fields);
	struct event_object object = { .members = ARENA_ARRAY(arena, struct event_member,
							      fields.count) };
	AUTO_SCRATCH struct scratch scratch = { 0 };
	struct json_writer json = { 0 };
	vector_foreach(named, &fields) {
		if (named->is_payload != is_payload)
			continue;
		json.sink = scratch_begin(&scratch);
		json_put_raw(&json, named->name, "", 0);
		struct text prefix = scratch_text(&scratch);
		object.members[object.count++] =
			(struct event_member){ arena_copy(arena, prefix.bytes, prefix.length),
					       prefix.length, named->field };
	}
	return object;
}

void json_put_event_object(struct json_writer *json, const char *key, struct event_object object,
			   const struct ctf_value *values)
{
	json_begin_object(json, key);
	for (size_t i = 0; i < object.count; i++) {
		sink_write(json->sink, object.members[i].prefix, object.members[i].prefix_length);
		json->needs_comma = false;
		json_put_field(json, NULL, object.members[i].field, values);
	}
	json_end_object(json);
}

static void add_string(struct template_builder *builder, const char *string, bool doubles_quotes)
{
	AUTO_SINK struct sink sink = sink_into(&builder->literal);
	json_put_string(&(struct json_writer){ .sink = &sink, .doubles_quotes = doubles_quotes },
			NULL, string);
	sink_flush(&sink);
}

void template_add_json_value(struct template_builder *builder, const struct ctf_field *field,
			     bool doubles_quotes)
{
	enum step_kind kind = STEP_JSON;
	if (field->kind == CTF_INTEGER && !field->is_enum && !field->label_count)
		kind = field->is_signed ? STEP_SIGNED : STEP_UNSIGNED;
	else if (field->kind == CTF_FLOAT)
		kind = STEP_JSON_FLOAT;
	else if (field->kind == CTF_TEXT)
		kind = STEP_JSON_TEXT;
	template_add_step(builder, kind, field)->doubles_quotes = doubles_quotes;
}

void template_add_json_object(struct template_builder *builder, const named_field_vector *fields,
			      bool doubles_quotes)
{
	template_add(builder, "{");
	vector_foreach(named, fields) {
		template_add(builder, named == fields->items ? "" : ",");
		add_string(builder, named->name, doubles_quotes);
		template_add(builder, ":");
		template_add_json_value(builder, named->field, doubles_quotes);
	}
	template_add(builder, "}");
}

static const struct text_step *compile(void *context, struct arena *arena,
				       const struct ctf_event_class *class)
{
	(void)context;
	AUTO_VECTOR named_field_vector fields = { 0 }, contexts = { 0 }, payload = { 0 };
	list_named_fields(arena, class, &fields);
	vector_foreach(named, &fields)
		vector_push(named->is_payload ? &payload : &contexts, *named);

	struct template_builder builder = { .arena = arena };
	template_add(&builder, "{\"time_ns\":");
	if (class->stream_class->clock)
		template_add_step(&builder, STEP_TIME_NS, NULL);
	else
		template_add(&builder, "null");
	template_add(&builder, ",\"trace\":");
	add_string(&builder, class->trace->name, false);
	template_add(&builder, ",\"event\":");
	add_string(&builder, ctf_event_class_name(class), false);
	template_add(&builder, ",\"context\":");
	template_add_json_object(&builder, &contexts, false);
	template_add(&builder, ",\"payload\":");
	template_add_json_object(&builder, &payload, false);
	template_add(&builder, "}\n");
	return template_finish(&builder);
}

struct lines *json_lines_new(struct sink *sink)
{
	return lines_new(&(struct line_format){ .compile = compile }, NULL, 0, sink);
}
