/* Parses a dtracelet, and checks that its packets, script and collector agree. */
#include "trace/instruments/dtracelet_parse.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define NAME_LIMIT 100
#define STATE_LIMIT 1024

static const char *const type_names[] = { "INT32",  "UINT32", "INT64", "UINT64",
					  "DOUBLE", "STRING", "STACK", NULL };

static const struct schema_field type_layouts[] = {
	[FIELD_INT32] = { .size = 4, .is_signed = true },
	[FIELD_UINT32] = { .size = 4 },
	[FIELD_INT64] = { .size = 8, .is_signed = true },
	[FIELD_UINT64] = { .size = 8 },
	[FIELD_DOUBLE] = { .shape = SCHEMA_FLOAT, .size = 8 },
	[FIELD_STRING] = { .shape = SCHEMA_STRING },
	[FIELD_STACK] = { .size = 8 },
};

struct error *element_error(const struct xml_element *element, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_VARARGS(format);
	return error_new(ERROR_CORRUPT, "line %lu: <%s> %s", element->line, element->name, message);
}

const char *optional_text(struct xml_element *element, const char *name)
{
	const char *text = xml_text(element, name);
	return text && *text ? text : NULL;
}

struct error *required_attribute(struct xml_element *element, const char *name, const char **out)
{
	*out = optional_text(element, name);
	return *out ? NULL : element_error(element, "needs the attribute %s", name + 1);
}

struct error *attribute_choice(struct xml_element *element, const char *name,
			       const char *const *choices, int *index)
{
	const char *value = xml_text(element, name);
	AUTO_TEXT struct text list = { 0 };
	for (int i = 0; value && choices[i]; i++) {
		if (strcasecmp(value, choices[i]) == 0) {
			*index = i;
			return NULL;
		}
		text_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	return value ? element_error(element, "has %s=\"%s\", which can only be %s", name + 1,
				     value, list.bytes)
		     : NULL;
}

struct error *count_children(struct xml_element *parent, const char *name, size_t limit,
			     size_t *count)
{
	*count = 0;
	xml_foreach(child, parent, name)
		if (++*count > limit)
			return element_error(parent, "has more than %zu of <%s>", limit, name);
	return NULL;
}

static struct error *parse_name(struct xml_element *element, const char *punctuation,
				const char **name, const char **title)
{
	TRY(required_attribute(element, "@name", name));
	*title = optional_text(element, "@uname") ?: *name;
	bool is_valid = strlen(*name) <= NAME_LIMIT && !isdigit((unsigned char)**name);
	for (const char *at = *name; *at; at++)
		is_valid &= isalnum((unsigned char)*at) || strchr(punctuation, *at);
	return is_valid ? NULL
			: element_error(
				  element,
				  "has name=\"%s\", but a name is up to %d letters, digits and "
				  "underscores, with no digit first; put the words in uname",
				  *name, NAME_LIMIT);
}

static struct error *parse_integer(struct xml_element *element, const char *attribute,
				   enum field_type type, uint64_t *out)
{
	const char *text;
	TRY(required_attribute(element, attribute, &text));
	int base = strcasestr(text, "0x") ? 16 : 10;
	bool is_signed = type_layouts[type].is_signed;
	char *end;
	errno = 0;
	*out = is_signed ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
	bool fits = type_layouts[type].size == 8 ||
		    (is_signed ? (int64_t)*out == (int32_t)*out : *out <= UINT32_MAX);
	if (errno || *end || !fits || (!is_signed && *text == '-'))
		return element_error(element, "has %s=\"%s\", which is no %s", attribute + 1, text,
				     type_names[type]);
	return NULL;
}

static struct error *parse_states(struct arena *arena, struct xml_element *element,
				  struct dtracelet_field *field)
{
	size_t count;
	TRY(count_children(element, "state", STATE_LIMIT, &count));
	if (count && field->type > FIELD_UINT64)
		return element_error(element, "%s has states, which only an integer can",
				     field->name);
	struct schema_label *states = ARENA_ARRAY(arena, struct schema_label, count);
	field->states = states;
	xml_foreach(child, element, "state") {
		struct schema_label *state = &states[field->state_count++];
		TRY(required_attribute(child, "@uname", &state->name));
		TRY(parse_integer(child, "@value", field->type, &state->low));
		state->high = state->low;
		for (const struct schema_label *other = states; other < state; other++)
			if (other->low == state->low)
				return element_error(child, "has the same value as \"%s\"",
						     other->name);
	}
	return NULL;
}

static struct error *parse_field(struct arena *arena, struct xml_element *element,
				 struct dtracelet_field *field)
{
	static const char *const flags[] = { "0", "1", "false", "true", NULL };
	const char *type_name;
	int type = 0, flag = 0;
	TRY(parse_name(element, "_", &field->name, &field->title));
	TRY(required_attribute(element, "@type", &type_name));
	TRY(attribute_choice(element, "@type", type_names, &type));
	TRY(attribute_choice(element, "@noshow", flags, &flag));
	field->type = type;
	field->is_hidden = flag % 2;
	return parse_states(arena, element, field);
}

const char *dtracelet_event_name(struct arena *arena, const char *id, const char *name)
{
	if (strchr(name, ':'))
		return name;
	char *joined = arena_printf(arena, "%s:%s", id, name);
	for (char *at = joined; (at = strchr(at, '-'));)
		*at = '_';
	return joined;
}

static struct error *parse_packet(struct arena *arena, struct xml_element *element, const char *id,
				  struct dtracelet_packet *packet)
{
	uint64_t kind;
	size_t count;
	TRY(parse_integer(element, "@kind", FIELD_UINT32, &kind));
	TRY(parse_name(element, "_:", &packet->name, &packet->title));
	TRY(count_children(element, "field", DTRACELET_FIELD_LIMIT, &count));
	packet->kind = kind;
	packet->event_name = dtracelet_event_name(arena, id, packet->name);
	struct dtracelet_field *fields = ARENA_ARRAY(arena, struct dtracelet_field, count + 1);
	packet->fields = fields;
	xml_foreach(child, element, "field") {
		struct dtracelet_field *field = &fields[packet->field_count];
		TRY(parse_field(arena, child, field));
		if (dtracelet_find_field(packet, field->name))
			return element_error(child, "%s is in this packet twice", field->name);
		packet->field_count++;
	}
	return NULL;
}

static bool is_stack_map(const struct dtracelet_packet *packet)
{
	return packet->field_count == 3 && packet->fields[0].type <= FIELD_UINT64 &&
	       packet->fields[1].type <= FIELD_UINT64 && packet->fields[2].type <= FIELD_UINT64;
}

/* So that every view finds the stack in the record itself, with no join. */
static void add_indexed_stack(struct dtracelet_packet *packet)
{
	const struct dtracelet_field *index = dtracelet_find_field(packet, "STKIDX");
	if (!index || index->type > FIELD_UINT64 || dtracelet_find_field(packet, "stack"))
		return;
	packet->stack_index = index;
	((struct dtracelet_field *)packet->fields)[packet->field_count++] =
		(struct dtracelet_field){ .name = "stack", .title = "Stack", .type = FIELD_STACK };
}

static struct error *parse_packets(struct arena *arena, struct xml_element *data,
				   struct dtracelet *instrument)
{
	size_t count;
	TRY(count_children(data, "profpckt", DTRACELET_PACKET_LIMIT, &count));
	struct dtracelet_packet *packets = ARENA_ARRAY(arena, struct dtracelet_packet, count);
	instrument->packets = packets;
	xml_foreach(element, data, "profpckt") {
		struct dtracelet_packet *packet = &packets[instrument->packet_count++];
		TRY(parse_packet(arena, element, instrument->id, packet));
		for (const struct dtracelet_packet *other = packets; other < packet; other++)
			if (other->kind == packet->kind ||
			    strcasecmp(other->event_name, packet->event_name) == 0)
				return element_error(element, "has the same %s as %s",
						     other->kind == packet->kind ? "kind" : "name",
						     other->name);
		if (strcasecmp(packet->name, "STKIDXMAP") != 0)
			continue;
		if (!is_stack_map(packet))
			return element_error(
				element,
				"STKIDXMAP needs three integers: THRID, STKIDX and STKUID");
		instrument->stack_map = packet;
	}
	for (size_t i = 0; instrument->stack_map && i < count; i++)
		if (&packets[i] != instrument->stack_map)
			add_indexed_stack(&packets[i]);
	return NULL;
}

static struct error *parse_icon(struct xml_element *element, struct dtracelet *instrument)
{
	static const char *const formats[] = { "pathname", NULL };
	if (!element)
		return NULL;
	instrument->icon = optional_text(element, "@name") ?: *element->text ? element->text : NULL;
	return attribute_choice(element, "@format", formats, &(int){ 0 });
}

static struct error *parse_collection(struct xml_element *root, struct dtracelet *instrument)
{
	struct xml_element *collector = xml_child(root, "collector");
	instrument->validation = optional_text(root, "validation");
	instrument->script = optional_text(root, "script");
	if (instrument->script && collector)
		return element_error(collector, "takes the place of <script>, and there is one");
	if (collector)
		return required_attribute(collector, "@name", &instrument->collector);
	if (!instrument->script)
		return element_error(root, "needs a <script> with D in it");
	instrument->script_line = xml_child(root, "script")->text_line;
	if (!instrument->packet_count)
		return element_error(root,
				     "needs <data> with a <profpckt> for what its script prints");
	return NULL;
}

static struct error *parse_root(struct arena *arena, struct xml_element *root,
				struct dtracelet *instrument)
{
	static const char *const versions[] = { "1", NULL }, *const modes[] = { "pid", NULL };
	int mode = -1;
	if (strcasecmp(root->name, "dtracelet") != 0)
		return element_error(root, "is not <dtracelet>");
	TRY(attribute_choice(root, "@version", versions, &(int){ 0 }));
	TRY(attribute_choice(root, "@mode", modes, &mode));
	instrument->is_for_process = mode == 0;
	instrument->description = optional_text(root, "description");
	TRY(required_attribute(root, "@name", &instrument->name));
	TRY(parse_icon(xml_child(root, "icon"), instrument));
	TRY(parse_packets(arena, xml_child(root, "data"), instrument));
	TRY(parse_collection(root, instrument));
	TRY(parse_views(arena, root, instrument));
	return xml_refuse_unread(root);
}

struct error *dtracelet_parse(struct arena *arena, const char *path, const char *bytes, size_t size,
			      struct dtracelet **out)
{
	if (size > DTRACELET_SIZE_LIMIT)
		return error_new(ERROR_CORRUPT, "it is larger than %u MiB",
				 DTRACELET_SIZE_LIMIT >> 20);
	struct xml_element *root;
	TRY(xml_parse(arena, bytes, size, &root));
	struct dtracelet *instrument = ARENA_NEW(arena, struct dtracelet);
	*instrument = (struct dtracelet){ .id = dtracelet_id(arena, path),
					  .path = arena_strdup(arena, path),
					  .bytes = arena_strndup(arena, bytes, size),
					  .size = size };
	TRY(parse_root(arena, root, instrument));
	*out = instrument;
	return NULL;
}

const struct dtracelet_field *dtracelet_find_field(const struct dtracelet_packet *packet,
						   const char *name)
{
	for (size_t i = 0; i < packet->field_count; i++)
		if (strcasecmp(packet->fields[i].name, name) == 0)
			return &packet->fields[i];
	return NULL;
}

struct schema_event dtracelet_schema(struct arena *arena, const struct dtracelet_packet *packet)
{
	struct schema_field *fields = ARENA_ARRAY(arena, struct schema_field, packet->field_count);
	for (size_t i = 0; i < packet->field_count; i++) {
		const struct dtracelet_field *field = &packet->fields[i];
		fields[i] = type_layouts[field->type];
		fields[i].name = field->name;
		fields[i].labels = field->state_count ? field->states : NULL;
		fields[i].label_count = field->state_count;
	}
	return (struct schema_event){ .name = packet->event_name,
				      .fields = fields,
				      .field_count = packet->field_count };
}
