/* CTF 2 metadata: a sequence of JSON fragments, each after a record separator. */
#include "ctf/metadata/ctf2_json.h"

#include <inttypes.h>
#include <string.h>

#define RECORD_SEPARATOR '\x1e'

/* json-c takes some 800 bytes even for `{}`, so a limit on objects bounds its memory. */
#define MAX_FRAGMENT_OBJECTS 150000
#define MAX_FRAGMENT_BYTES (4 << 20)

DEFINE_AUTO(json_object_put, json_object *)
DEFINE_AUTO(json_tokener_free, json_tokener *)

struct error *ctf2_get(json_object *object, const char *key, enum ctf2_presence presence,
		       json_type type, json_object **out)
{
	json_object *value = json_object_object_get(object, key);
	if (!value)
		return presence == CTF2_REQUIRED ? corrupt("'%s' is missing", key) : NULL;
	if (!json_object_is_type(value, type))
		return corrupt("'%s' must be of type %s", key, json_type_to_name(type));
	*out = value;
	return NULL;
}

struct error *ctf2_get_unsigned(json_object *object, const char *key, enum ctf2_presence presence,
				uint64_t *out)
{
	json_object *value = NULL;
	TRY(ctf2_get(object, key, presence, json_type_int, &value));
	if (json_object_get_int64(value) < 0)
		return corrupt("'%s' must not be negative", key);
	if (value)
		*out = json_object_get_uint64(value);
	return NULL;
}

struct error *ctf2_get_text(json_object *object, const char *key, enum ctf2_presence presence,
			    const char **out)
{
	json_object *value = NULL;
	TRY(ctf2_get(object, key, presence, json_type_string, &value));
	if (value)
		*out = json_object_get_string(value);
	return NULL;
}

static struct error *keep_text(struct ctf_metadata *metadata, json_object *object, const char *key,
			       enum ctf2_presence presence, const char **out)
{
	const char *text = NULL;
	TRY(ctf2_get_text(object, key, presence, &text));
	if (text)
		*out = arena_strdup(metadata->arena, text);
	return NULL;
}

static struct error *get_scope(struct ctf_metadata *metadata, json_object *fragment,
			       const char *key, struct ctf_field **scope)
{
	json_object *json = json_object_object_get(fragment, key);
	struct ctf_field type;
	*scope = NULL;
	if (!json)
		return NULL;
	struct error *err = ctf2_parse_field_class(metadata, json, &type);
	err = err ?: ctf_scope_instantiate(metadata, &type, scope);
	return err ? error_wrap(err, "%s", key) : NULL;
}

static struct error *add_preamble(struct ctf_metadata *metadata, json_object *fragment)
{
	uint64_t version = 0;
	json_object *extensions = NULL, *uuid = NULL;
	TRY(ctf2_get_unsigned(fragment, "version", CTF2_REQUIRED, &version));
	if (version != 2)
		return corrupt("CTF version %" PRIu64 " is not supported", version);
	TRY(ctf2_get(fragment, "extensions", CTF2_OPTIONAL, json_type_object, &extensions));
	if (extensions && json_object_object_length(extensions))
		return corrupt("the trace needs extensions that are not supported: %.200s",
			       json_object_get_string(extensions));

	TRY(ctf2_get(fragment, "uuid", CTF2_OPTIONAL, json_type_array, &uuid));
	AUTO_TEXT struct text text = { 0 };
	for (size_t i = 0; uuid && i < 16; i++)
		text_printf(&text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			    json_object_get_int(json_object_array_get_idx(uuid, i)) & 0xff);
	if (uuid)
		metadata->uid = arena_strdup(metadata->arena, text.bytes);
	metadata->is_uid_implied = true;
	// Every number states its own byte order; this records that the preamble was seen.
	metadata->byte_order = CTF_LITTLE_ENDIAN;
	return NULL;
}

static struct error *add_alias(struct ctf_metadata *metadata, json_object *fragment)
{
	const char *name = "";
	struct ctf_field *type = ARENA_NEW(metadata->arena, struct ctf_field);
	TRY(ctf2_get_text(fragment, "name", CTF2_REQUIRED, &name));
	TRY(ctf2_parse_field_class(metadata, json_object_object_get(fragment, "field-class"),
				   type));
	map_put(&metadata->named_types, name, strlen(name), type);
	return NULL;
}

static struct error *add_trace_class(struct ctf_metadata *metadata, json_object *fragment)
{
	json_object *env = NULL;
	TRY(keep_text(metadata, fragment, "uid", CTF2_OPTIONAL, &metadata->uid));
	metadata->is_uid_implied = !json_object_object_get(fragment, "uid");
	TRY(ctf2_get(fragment, "environment", CTF2_OPTIONAL, json_type_object, &env));
	if (env) {
		json_object_object_foreach(env, name, value) {
			struct ctf_env_entry entry = { .name = arena_strdup(metadata->arena,
									    name) };
			if (json_object_is_type(value, json_type_int))
				entry.number = json_object_get_int64(value);
			else
				TRY(keep_text(metadata, env, name, CTF2_REQUIRED, &entry.text));
			vector_push(&metadata->env, entry);
		}
	}
	struct ctf_field *header;
	TRY(get_scope(metadata, fragment, "packet-header-field-class", &header));
	return ctf_metadata_set_header(metadata, header);
}

static struct error *add_clock_class(struct ctf_metadata *metadata, json_object *fragment)
{
	struct ctf_clock clock = { 0 };
	TRY(keep_text(metadata, fragment, "id", CTF2_REQUIRED, &clock.name));
	TRY(keep_text(metadata, fragment, "uid", CTF2_OPTIONAL, &clock.uid));
	TRY(ctf2_get_unsigned(fragment, "frequency", CTF2_REQUIRED, &clock.frequency));
	json_object *origin = json_object_object_get(fragment, "origin");
	if (json_object_is_type(origin, json_type_object))
		TRY(keep_text(metadata, origin, "uid", CTF2_OPTIONAL, &clock.uid));
	else
		clock.is_absolute =
			origin && strcmp(json_object_get_string(origin), "unix-epoch") == 0;

	json_object *offset = NULL, *seconds = NULL;
	uint64_t cycles = 0;
	TRY(ctf2_get(fragment, "offset-from-origin", CTF2_OPTIONAL, json_type_object, &offset));
	TRY(ctf2_get(offset, "seconds", CTF2_OPTIONAL, json_type_int, &seconds));
	TRY(ctf2_get_unsigned(offset, "cycles", CTF2_OPTIONAL, &cycles));
	return ctf_metadata_add_clock(metadata, &clock, json_object_get_int64(seconds), cycles);
}

/* In a packet's context, the clock's value is the time at which the packet begins. */
static void mark_packet_begin(struct ctf_field *field)
{
	if (field->roles & CTF_ROLE_BIT(CTF_ROLE_CLOCK))
		field->roles |= CTF_ROLE_BIT(CTF_ROLE_BEGIN);
	for (uint32_t i = 0; i < field->member_count; i++)
		mark_packet_begin(&field->members[i]);
}

static struct error *add_stream_class(struct ctf_metadata *metadata, json_object *fragment)
{
	uint64_t id = 0;
	const char *clock_name = NULL;
	TRY(ctf2_get_unsigned(fragment, "id", CTF2_OPTIONAL, &id));
	TRY(ctf2_get_text(fragment, "default-clock-class-id", CTF2_OPTIONAL, &clock_name));
	const struct ctf_clock *clock = clock_name ? ctf_clock_find(metadata, clock_name) : NULL;
	if (clock_name && !clock)
		return corrupt("clock \"%.80s\" is not declared", clock_name);

	struct ctf_field *scopes[CTF_SCOPE_COUNT] = { 0 };
	TRY(get_scope(metadata, fragment, "packet-context-field-class",
		      &scopes[CTF_PACKET_CONTEXT]));
	TRY(get_scope(metadata, fragment, "event-record-header-field-class",
		      &scopes[CTF_EVENT_HEADER]));
	TRY(get_scope(metadata, fragment, "event-record-common-context-field-class",
		      &scopes[CTF_COMMON_CONTEXT]));
	if (scopes[CTF_PACKET_CONTEXT])
		mark_packet_begin(scopes[CTF_PACKET_CONTEXT]);
	return ctf_metadata_add_stream_class(metadata, id, clock, scopes);
}

/* The log level and the model's URI are attributes, under the namespace of either tool. */
static struct error *read_attributes(struct ctf_metadata *metadata, json_object *fragment,
				     struct ctf_event_class *class)
{
	static const char *const namespaces[] = { "lttng.org,2009", "babeltrace.org,2020" };
	static const char *const levels[CTF_LAST_LOG_LEVEL + 1] = {
		"emergency",	"alert",      "critical",	"error",	 "warning",
		"notice",	"info",	      "debug:system",	"debug:program", "debug:process",
		"debug:module", "debug:unit", "debug:function", "debug:line",	 "debug",
	};
	json_object *attributes = json_object_object_get(fragment, "attributes");
	for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++) {
		json_object *known = json_object_object_get(attributes, namespaces[i]);
		const char *level =
			json_object_get_string(json_object_object_get(known, "log-level"));
		for (int number = 0; level && number <= CTF_LAST_LOG_LEVEL; number++)
			if (strcmp(level, levels[number]) == 0)
				class->log_level = number;
		TRY(keep_text(metadata, known, "emf-uri", CTF2_OPTIONAL, &class->emf_uri));
	}
	return NULL;
}

static struct error *add_event_class(struct ctf_metadata *metadata, json_object *fragment)
{
	uint64_t stream_id = 0;
	TRY(ctf2_get_unsigned(fragment, "data-stream-class-id", CTF2_OPTIONAL, &stream_id));
	struct ctf_stream_class *stream_class = ctf_stream_class_find(metadata, stream_id);
	if (!stream_class)
		return corrupt("data stream class %" PRIu64 " is not declared", stream_id);

	struct ctf_event_class class = { .log_level = CTF_NO_LOG_LEVEL };
	struct ctf_field *scopes[CTF_SCOPE_COUNT] = { 0 };
	TRY(ctf2_get_unsigned(fragment, "id", CTF2_OPTIONAL, &class.id));
	TRY(keep_text(metadata, fragment, "name", CTF2_OPTIONAL, &class.name));
	TRY(read_attributes(metadata, fragment, &class));
	TRY(get_scope(metadata, fragment, "specific-context-field-class",
		      &scopes[CTF_SPECIFIC_CONTEXT]));
	TRY(get_scope(metadata, fragment, "payload-field-class", &scopes[CTF_PAYLOAD]));
	return ctf_metadata_add_event_class(metadata, stream_class, &class, scopes);
}

static struct error *add_fragment(struct ctf_metadata *metadata, json_object *fragment)
{
	static const struct {
		const char *type;
		struct error *(*add)(struct ctf_metadata *, json_object *);
	} kinds[] = {
		{ "preamble", add_preamble },
		{ "field-class-alias", add_alias },
		{ "trace-class", add_trace_class },
		{ "clock-class", add_clock_class },
		{ "data-stream-class", add_stream_class },
		{ "event-record-class", add_event_class },
	};
	const char *type = "";
	TRY(ctf2_get_text(fragment, "type", CTF2_REQUIRED, &type));
	TRY(ctf_metadata_check_size(metadata));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kinds[i].type, type) != 0)
			continue;
		if ((kinds[i].add == add_preamble) != (metadata->byte_order == CTF_TRACE_ORDER))
			return corrupt("there must be one preamble, and it must come first");
		struct error *err = kinds[i].add(metadata, fragment);
		return err ? error_wrap(err, "%s", type) : NULL;
	}
	return corrupt("\"%.80s\" is not a type of fragment", type);
}

static size_t count_byte(const char *text, size_t length, char byte)
{
	size_t count = 0;
	for (size_t i = 0; i < length; i++)
		count += text[i] == byte;
	return count;
}

static struct error *parse_fragment(struct ctf_metadata *metadata, json_tokener *tokener,
				    const char *text, size_t length, bool is_last)
{
	if (length > MAX_FRAGMENT_BYTES ||
	    count_byte(text, length, '{') + count_byte(text, length, '[') > MAX_FRAGMENT_OBJECTS)
		return corrupt("a fragment is over the limit of %d MiB or %d objects and arrays",
			       MAX_FRAGMENT_BYTES >> 20, MAX_FRAGMENT_OBJECTS);
	json_tokener_reset(tokener);
	AUTO(json_object_put) json_object *json = json_tokener_parse_ex(tokener, text, (int)length);
	enum json_tokener_error problem = json_tokener_get_error(tokener);
	if (problem == json_tokener_continue && is_last) {
		metadata->is_cut = true;
		return NULL;
	}
	if (problem == json_tokener_error_depth)
		return corrupt("fields are nested deeper than the limit of %d", CTF_MAX_DEPTH);
	if (problem != json_tokener_success)
		return corrupt("bad JSON at byte %zu of the fragment: %s",
			       json_tokener_get_parse_end(tokener),
			       problem == json_tokener_continue ? "it ends too soon"
								: json_tokener_error_desc(problem));
	return add_fragment(metadata, json);
}

struct error *ctf2_parse(struct ctf_metadata *metadata, const char *text, size_t length)
{
	// A member takes three levels of JSON: its list, its entry there and its class.
	AUTO(json_tokener_free) json_tokener *tokener = json_tokener_new_ex(3 * CTF_MAX_DEPTH + 8);
	const char *end = text + length;
	while (!metadata->is_cut && metadata->parsed_bytes < length) {
		const char *start = text + metadata->parsed_bytes, *json = start;
		while (json < end && strchr("\x1e \t\r\n", *json))
			json++;
		if (json == end)
			break;
		const char *next = memchr(json, RECORD_SEPARATOR, end - json) ?: end;
		struct error *err =
			parse_fragment(metadata, tokener, json, next - json, next == end);
		if (err)
			return error_wrap(err, "line %zu",
					  metadata->parsed_lines +
						  count_byte(start, json - start, '\n') + 1);
		if (!metadata->is_cut) {
			metadata->parsed_bytes = next - text;
			metadata->parsed_lines += count_byte(start, next - start, '\n');
		}
	}
	return metadata->byte_order == CTF_TRACE_ORDER ? corrupt("it has no whole preamble") : NULL;
}
