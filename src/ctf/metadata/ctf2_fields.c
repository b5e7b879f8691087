/* CTF 2's field classes. The JSON parser has already bounded their depth. */
#include "ctf/metadata/ctf2_json.h"

#include <inttypes.h>
#include <string.h>

static struct error *get_alignment(json_object *json, const char *key, struct ctf_field *type)
{
	uint64_t alignment = type->alignment;
	TRY(ctf2_get_unsigned(json, key, CTF2_OPTIONAL, &alignment));
	TRY(ctf_check_alignment(alignment));
	type->alignment = alignment;
	return NULL;
}

/* The position of the key's value among `words`. Leaves *choice alone if the key is absent. */
static struct error *get_choice(json_object *json, const char *key, enum ctf2_presence presence,
				const char *const *words, int *choice)
{
	const char *word = NULL;
	TRY(ctf2_get_text(json, key, presence, &word));
	if (!word)
		return NULL;
	for (*choice = 0; words[*choice]; ++*choice)
		if (strcmp(words[*choice], word) == 0)
			return NULL;
	return corrupt("'%s' cannot be \"%.80s\"", key, word);
}

static bool to_bound(json_object *json, __int128 *bound)
{
	int64_t as_signed = json_object_get_int64(json);
	*bound = as_signed < 0 ? (__int128)as_signed : (__int128)json_object_get_uint64(json);
	return json_object_is_type(json, json_type_int);
}

static struct error *parse_ranges(struct arena *arena, json_object *json, struct ctf_ranges *ranges)
{
	if (!json_object_is_type(json, json_type_array))
		return corrupt("a set of ranges must be an array");
	size_t count = json_object_array_length(json);
	struct ctf_range *items = ARENA_ARRAY(arena, struct ctf_range, count);
	for (size_t i = 0; i < count; i++) {
		json_object *pair = json_object_array_get_idx(json, i);
		__int128 low, high;
		if (!json_object_is_type(pair, json_type_array) ||
		    !to_bound(json_object_array_get_idx(pair, 0), &low) ||
		    !to_bound(json_object_array_get_idx(pair, 1), &high) || high < low)
			return corrupt("a range must be two integers, the lower first");
		items[i] = (struct ctf_range){ (uint64_t)low, (uint64_t)high };
	}
	*ranges = (struct ctf_ranges){ items, count };
	return NULL;
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct ctf_label *)a)->name, ((const struct ctf_label *)b)->name);
}

static struct error *parse_labels(struct arena *arena, json_object *json, const char *key,
				  struct ctf_field *type)
{
	json_object *mappings = NULL;
	TRY(ctf2_get(json, key, CTF2_OPTIONAL, json_type_object, &mappings));
	if (!mappings)
		return NULL;

	struct ctf_label *labels =
		ARENA_ARRAY(arena, struct ctf_label, json_object_object_length(mappings));
	json_object_object_foreach(mappings, name, ranges) {
		struct ctf_label *label = &labels[type->label_count++];
		label->name = arena_strdup(arena, name);
		TRY(parse_ranges(arena, ranges, &label->ranges));
	}
	if (type->kind == CTF_BITS)
		qsort(labels, type->label_count, sizeof(*labels), compare_labels);
	type->labels = labels;
	type->is_enum = type->kind == CTF_INTEGER && type->label_count;
	return NULL;
}

static struct error *parse_roles(json_object *json, struct ctf_field *type)
{
	static const char *const names[CTF_ROLE_COUNT] = {
		[CTF_ROLE_CLOCK] = "default-clock-timestamp",
		[CTF_ROLE_EVENT_ID] = "event-record-class-id",
		[CTF_ROLE_MAGIC] = "packet-magic-number",
		[CTF_ROLE_STREAM_CLASS_ID] = "data-stream-class-id",
		[CTF_ROLE_STREAM_ID] = "data-stream-id",
		[CTF_ROLE_PACKET_BITS] = "packet-total-length",
		[CTF_ROLE_CONTENT_BITS] = "packet-content-length",
		[CTF_ROLE_END] = "packet-end-default-clock-timestamp",
		[CTF_ROLE_DISCARDED] = "discarded-event-record-counter-snapshot",
		[CTF_ROLE_SEQUENCE] = "packet-sequence-number",
	};
	json_object *roles = NULL;
	TRY(ctf2_get(json, "roles", CTF2_OPTIONAL, json_type_array, &roles));
	for (size_t i = 0; roles && i < json_object_array_length(roles); i++) {
		const char *name =
			json_object_get_string(json_object_array_get_idx(roles, i)) ?: "";
		int role = 0;
		while (!names[role] || strcmp(names[role], name) != 0)
			if (++role == CTF_ROLE_COUNT)
				return corrupt("an integer cannot have the role \"%.80s\"", name);
		type->roles |= CTF_ROLE_BIT(role);
	}
	return NULL;
}

static struct error *parse_bit_layout(json_object *json, struct ctf_field *type)
{
	static const char *const byte_orders[] = { "little-endian", "big-endian", NULL };
	static const char *const bit_orders[] = { "first-to-last", "last-to-first", NULL };
	int is_big_endian = 0;
	TRY(get_choice(json, "byte-order", CTF2_REQUIRED, byte_orders, &is_big_endian));
	int is_last_to_first = is_big_endian;
	TRY(get_choice(json, "bit-order", CTF2_OPTIONAL, bit_orders, &is_last_to_first));
	type->byte_order = is_big_endian ? CTF_BIG_ENDIAN : CTF_LITTLE_ENDIAN;
	type->is_reversed = is_last_to_first != is_big_endian;

	TRY(ctf2_get_unsigned(json, "length", CTF2_REQUIRED, &type->length));
	uint64_t most = type->kind == CTF_BOOLEAN ? 64 : CTF_MAX_INTEGER_BITS;
	if (!type->length || type->length > most)
		return corrupt("'length' must be 1 to %" PRIu64 " bits, not %" PRIu64, most,
			       type->length);
	return get_alignment(json, "alignment", type);
}

static struct error *parse_number(struct ctf_metadata *metadata, json_object *json,
				  struct ctf_field *type)
{
	if (type->extent == CTF_FIXED) {
		TRY(parse_bit_layout(json, type));
	} else {
		type->alignment = 8;
		type->length = 64;
	}
	if (type->kind == CTF_FLOAT) {
		static const uint8_t exponents[] = { [1] = 5, [2] = 8, [4] = 11, [8] = 15 };
		if (type->length % 16 == 0 && type->length <= 128)
			type->exponent_bits = exponents[type->length / 16];
		return type->exponent_bits ? NULL : corrupt("a float has 16, 32, 64 or 128 bits");
	}

	uint64_t base = type->kind == CTF_BITS ? 16 : 10;
	TRY(ctf2_get_unsigned(json, "preferred-display-base", CTF2_OPTIONAL, &base));
	if (base != 2 && base != 8 && base != 10 && base != 16)
		return corrupt("'preferred-display-base' must be 2, 8, 10 or 16");
	type->base = base;
	if (type->length > 64)
		type->kind = CTF_WIDE_INTEGER;
	if (type->kind == CTF_BITS)
		return parse_labels(metadata->arena, json, "flags", type);
	if (type->kind != CTF_INTEGER)
		return NULL;
	TRY(parse_roles(json, type));
	return parse_labels(metadata->arena, json, "mappings", type);
}

static struct error *parse_location(struct arena *arena, json_object *owner, const char *key,
				    struct ctf_field *type)
{
	static const char *const origins[] = {
		"packet-header",
		"packet-context",
		"event-record-header",
		"event-record-common-context",
		"event-record-specific-context",
		"event-record-payload",
		NULL,
	};
	json_object *json = NULL, *path = NULL;
	int scope = -1;
	TRY(ctf2_get(owner, key, CTF2_REQUIRED, json_type_object, &json));
	TRY(ctf2_get(json, "path", CTF2_REQUIRED, json_type_array, &path));
	TRY(get_choice(json, "origin", CTF2_OPTIONAL, origins, &scope));

	struct ctf_location *location = ARENA_NEW(arena, struct ctf_location);
	location->origin = scope < 0 ? CTF_FROM_PARENT : CTF_FROM_SCOPE;
	location->scope = MAX(scope, 0);
	location->name_count = json_object_array_length(path);
	if (!location->name_count || location->name_count > 2 * CTF_MAX_DEPTH)
		return corrupt("a path must have 1 to %d elements", 2 * CTF_MAX_DEPTH);
	location->names = ARENA_ARRAY(arena, const char *, location->name_count);
	for (size_t i = 0; i < location->name_count; i++) {
		json_object *name = json_object_array_get_idx(path, i);
		location->names[i] =
			name ? arena_strdup(arena, json_object_get_string(name)) : NULL;
	}
	type->location = location;
	return NULL;
}

static struct error *parse_length(struct arena *arena, json_object *json, struct ctf_field *type)
{
	if (type->extent == CTF_FIXED)
		return ctf2_get_unsigned(json, "length", CTF2_REQUIRED, &type->length);
	if (type->extent == CTF_COUNTED)
		return parse_location(arena, json, "length-field-location", type);
	return NULL;
}

static struct error *parse_bytes(struct ctf_metadata *metadata, json_object *json,
				 struct ctf_field *type)
{
	static const char *const encodings[] = { "utf-8",    "utf-16be", "utf-16le",
						 "utf-32be", "utf-32le", NULL };
	int encoding = 0;
	TRY(get_choice(json, "encoding", CTF2_OPTIONAL, encodings, &encoding));
	type->unit_bytes = 1 << (encoding + 1) / 2;
	type->byte_order = encoding % 2 ? CTF_BIG_ENDIAN : CTF_LITTLE_ENDIAN;
	type->alignment = 8;
	return parse_length(metadata->arena, json, type);
}

static struct error *parse_only_member(struct ctf_metadata *metadata, json_object *json,
				       const char *key, struct ctf_field *type)
{
	type->members = ARENA_NEW(metadata->arena, struct ctf_field);
	type->member_count = 1;
	return ctf2_parse_field_class(metadata, json_object_object_get(json, key), type->members);
}

static struct error *parse_array(struct ctf_metadata *metadata, json_object *json,
				 struct ctf_field *type)
{
	TRY(get_alignment(json, "minimum-alignment", type));
	TRY(parse_length(metadata->arena, json, type));
	return parse_only_member(metadata, json, "element-field-class", type);
}

static struct error *parse_optional(struct ctf_metadata *metadata, json_object *json,
				    struct ctf_field *type)
{
	static const struct ctf_range any_but_zero = { 1, UINT64_MAX };
	TRY(parse_location(metadata->arena, json, "selector-field-location", type));
	TRY(parse_only_member(metadata, json, "field-class", type));
	type->members->selected_by = (struct ctf_ranges){ &any_but_zero, 1 };
	json_object *ranges = json_object_object_get(json, "selector-field-ranges");
	return ranges ? parse_ranges(metadata->arena, ranges, &type->members->selected_by) : NULL;
}

static struct error *parse_members(struct ctf_metadata *metadata, json_object *json,
				   struct ctf_field *type)
{
	bool is_variant = type->kind == CTF_VARIANT;
	json_object *list = NULL;
	if (is_variant) {
		TRY(parse_location(metadata->arena, json, "selector-field-location", type));
		TRY(ctf2_get(json, "options", CTF2_REQUIRED, json_type_array, &list));
	} else {
		TRY(get_alignment(json, "minimum-alignment", type));
		TRY(ctf2_get(json, "member-classes", CTF2_OPTIONAL, json_type_array, &list));
	}
	size_t count = list ? json_object_array_length(list) : 0;
	if (count > CTF_MAX_MEMBERS)
		return corrupt("more members than the limit of %d", CTF_MAX_MEMBERS);

	type->members = ARENA_ARRAY(metadata->arena, struct ctf_field, count);
	type->member_count = count;
	for (size_t i = 0; i < count; i++) {
		json_object *item = json_object_array_get_idx(list, i);
		struct ctf_field *member = &type->members[i];
		const char *name = "";
		TRY(ctf2_get_text(item, "name", is_variant ? CTF2_OPTIONAL : CTF2_REQUIRED, &name));
		struct error *err = ctf2_parse_field_class(
			metadata, json_object_object_get(item, "field-class"), member);
		if (!err && is_variant)
			err = parse_ranges(metadata->arena,
					   json_object_object_get(item, "selector-field-ranges"),
					   &member->selected_by);
		if (err)
			return error_wrap(err, "'%.80s'", name);
		member->name = member->declared_name = arena_strdup(metadata->arena, name);
	}
	return NULL;
}

static const struct {
	const char *name;
	struct error *(*parse)(struct ctf_metadata *, json_object *, struct ctf_field *);
	enum ctf_kind kind;
	enum ctf_extent extent;
	bool is_signed;
} field_classes[] = {
	{ "fixed-length-unsigned-integer", parse_number, CTF_INTEGER, CTF_FIXED, false },
	{ "fixed-length-signed-integer", parse_number, CTF_INTEGER, CTF_FIXED, true },
	{ "fixed-length-boolean", parse_number, CTF_BOOLEAN, CTF_FIXED, false },
	{ "fixed-length-bit-array", parse_number, CTF_BITS, CTF_FIXED, false },
	{ "fixed-length-bit-map", parse_number, CTF_BITS, CTF_FIXED, false },
	{ "fixed-length-floating-point-number", parse_number, CTF_FLOAT, CTF_FIXED, false },
	{ "variable-length-unsigned-integer", parse_number, CTF_INTEGER, CTF_TERMINATED, false },
	{ "variable-length-signed-integer", parse_number, CTF_INTEGER, CTF_TERMINATED, true },
	{ "null-terminated-string", parse_bytes, CTF_TEXT, CTF_TERMINATED, false },
	{ "static-length-string", parse_bytes, CTF_TEXT, CTF_FIXED, false },
	{ "dynamic-length-string", parse_bytes, CTF_TEXT, CTF_COUNTED, false },
	{ "static-length-blob", parse_bytes, CTF_BLOB, CTF_FIXED, false },
	{ "dynamic-length-blob", parse_bytes, CTF_BLOB, CTF_COUNTED, false },
	{ "static-length-array", parse_array, CTF_ARRAY, CTF_FIXED, false },
	{ "dynamic-length-array", parse_array, CTF_ARRAY, CTF_COUNTED, false },
	{ "structure", parse_members, CTF_STRUCT, CTF_FIXED, false },
	{ "variant", parse_members, CTF_VARIANT, CTF_FIXED, false },
	{ "optional", parse_optional, CTF_OPTIONAL, CTF_FIXED, false },
};

struct error *ctf2_parse_field_class(struct ctf_metadata *metadata, json_object *json,
				     struct ctf_field *type)
{
	TRY(ctf_metadata_check_size(metadata));
	if (!json)
		return corrupt("its field class is missing");
	if (json_object_is_type(json, json_type_string)) {
		const char *alias = json_object_get_string(json);
		const struct ctf_field *found =
			map_get(&metadata->named_types, alias, strlen(alias));
		if (!found)
			return corrupt("alias \"%.80s\" is not declared", alias);
		*type = *found;
		return NULL;
	}

	const char *name = "";
	TRY(ctf2_get_text(json, "type", CTF2_REQUIRED, &name));
	for (size_t i = 0; i < ARRAY_SIZE(field_classes); i++) {
		if (strcmp(field_classes[i].name, name) != 0)
			continue;
		*type = (struct ctf_field){ .kind = field_classes[i].kind,
					    .extent = field_classes[i].extent,
					    .is_signed = field_classes[i].is_signed,
					    .alignment = 1 };
		return field_classes[i].parse(metadata, json, type);
	}
	return corrupt("\"%.80s\" is not a field class", name);
}
