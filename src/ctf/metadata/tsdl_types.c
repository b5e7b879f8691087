/* TSDL's types, and the names that typealias, typedef, struct, variant and enum give them. */
#include "ctf/metadata/tsdl_parser.h"

#include <inttypes.h>

typedef VECTOR(struct ctf_field) field_vector;

static struct error *parse_specifier(struct tsdl_parser *parser, bool name_follows,
				     struct ctf_field *type);

void tsdl_names_open(struct tsdl_parser *parser, struct tsdl_names *names)
{
	*names = (struct tsdl_names){ .outer = parser->names };
	parser->names = names;
}

void tsdl_names_close(struct tsdl_parser *parser)
{
	map_fini(&parser->names->types);
	parser->names = parser->names->outer;
}

static void define(struct tsdl_parser *parser, const char *name, const struct ctf_field *type)
{
	map_put(parser->names ? &parser->names->types : &parser->metadata->named_types, name,
		strlen(name), arena_copy(parser->arena, type, sizeof(*type)));
}

static struct error *look_up(const struct tsdl_parser *parser, const char *name,
			     struct ctf_field *type)
{
	const struct ctf_field *found = NULL;
	for (const struct tsdl_names *names = parser->names; names && !found; names = names->outer)
		found = map_get(&names->types, name, strlen(name));
	found = found ?: map_get(&parser->metadata->named_types, name, strlen(name));
	if (!found)
		return corrupt("type '%.80s' is not declared", name);
	*type = *found;
	return NULL;
}

static struct error *to_base(const struct tsdl_constant *value, uint8_t *base)
{
	static const struct {
		uint8_t base;
		const char *words[5];
	} bases[] = {
		{ 10, { "decimal", "dec", "d", "i", "u" } },
		{ 16, { "hexadecimal", "hex", "x", "p" } },
		{ 8, { "octal", "oct", "o" } },
		{ 2, { "binary", "b" } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		*base = bases[i].base;
		if (value->number == *base)
			return NULL;
		for (size_t j = 0; j < ARRAY_SIZE(bases[i].words) && bases[i].words[j]; j++)
			if (strcasecmp(value->text, bases[i].words[j]) == 0)
				return NULL;
	}
	return corrupt("'base' must be 2, 8, 10 or 16, or a name for one of them");
}

static struct error *to_clock_name(struct tsdl_parser *parser, const char *map, const char **name)
{
	const char *last_dot = strrchr(map, '.');
	if (strncmp(map, "clock.", 6) != 0 || last_dot <= map + 6)
		return corrupt("'map' must be clock.NAME.value");
	*name = arena_strndup(parser->arena, map + 6, last_dot - map - 6);
	return NULL;
}

/* The attributes of `integer`, `floating_point` and `string` that a field has no member for. */
struct sizes {
	uint64_t bits, alignment, exponent_digits, mantissa_digits;
};

static struct error *set_attribute(struct tsdl_parser *parser, const char *key,
				   const struct tsdl_constant *value, struct ctf_field *type,
				   struct sizes *sizes)
{
	if (strcmp(key, "size") == 0)
		return tsdl_to_unsigned(key, value, &sizes->bits);
	if (strcmp(key, "align") == 0) {
		TRY(tsdl_to_unsigned(key, value, &sizes->alignment));
		return ctf_check_alignment(sizes->alignment);
	}
	if (strcmp(key, "signed") == 0)
		return tsdl_to_bool(key, value, &type->is_signed);
	if (strcmp(key, "base") == 0)
		return to_base(value, &type->base);
	if (strcmp(key, "encoding") == 0)
		type->unit_bytes = strcasecmp(value->text, "none") != 0;
	else if (strcmp(key, "byte_order") == 0)
		return tsdl_to_byte_order(value, &type->byte_order);
	else if (strcmp(key, "map") == 0)
		return to_clock_name(parser, value->text, &type->clock_name);
	else if (strcmp(key, "exp_dig") == 0)
		return tsdl_to_unsigned(key, value, &sizes->exponent_digits);
	else if (strcmp(key, "mant_dig") == 0)
		return tsdl_to_unsigned(key, value, &sizes->mantissa_digits);
	return NULL;
}

static struct error *parse_attributes(struct tsdl_parser *parser, struct ctf_field *type,
				      struct sizes *sizes)
{
	TRY(tsdl_expect(parser, '{'));
	while (!tsdl_accept(parser, '}')) {
		struct tsdl_path key;
		struct tsdl_constant value;
		TRY(tsdl_parse_path(parser, &key));
		TRY(tsdl_expect(parser, '='));
		TRY(tsdl_parse_constant(parser, &value));
		TRY(set_attribute(parser, key.text, &value, type, sizes));
		TRY(tsdl_expect(parser, ';'));
	}
	return NULL;
}

static struct error *parse_number_type(struct tsdl_parser *parser, enum ctf_kind kind,
				       struct ctf_field *type)
{
	struct sizes sizes = { 0 };
	*type = (struct ctf_field){ .kind = kind, .base = 10 };
	TRY(parse_attributes(parser, type, &sizes));
	if (kind == CTF_FLOAT) {
		if (sizes.exponent_digits < 2 || sizes.exponent_digits > 15 ||
		    sizes.mantissa_digits < 2 || sizes.mantissa_digits > 113)
			return corrupt(
				"a float needs an exp_dig of 2 to 15 and a mant_dig of 2 to 113");
		sizes.bits = sizes.exponent_digits + sizes.mantissa_digits;
		type->exponent_bits = sizes.exponent_digits;
		type->is_signed = false;
	} else if (!sizes.bits || sizes.bits > CTF_MAX_INTEGER_BITS) {
		return corrupt("an integer needs a size of 1 to %d bits, not %" PRIu64,
			       CTF_MAX_INTEGER_BITS, sizes.bits);
	} else if (sizes.bits > 64) {
		type->kind = CTF_WIDE_INTEGER;
	}
	type->length = sizes.bits;
	type->alignment = sizes.alignment ?: sizes.bits % 8 ? 1 : 8;
	return NULL;
}

static struct error *parse_string_type(struct tsdl_parser *parser, struct ctf_field *type)
{
	if (parser->lexer.token.kind == '{')
		TRY(parse_attributes(parser, type, &(struct sizes){ 0 }));
	*type = (struct ctf_field){
		.kind = CTF_TEXT, .extent = CTF_TERMINATED, .alignment = 8, .unit_bytes = 1
	};
	return NULL;
}

static struct error *parse_location(struct tsdl_parser *parser, const struct ctf_location **out)
{
	static const char *const prefixes[CTF_SCOPE_COUNT] = {
		"trace.packet.header.",	 "stream.packet.context.", "stream.event.header.",
		"stream.event.context.", "event.context.",	   "event.fields.",
	};
	struct tsdl_path path;
	TRY(tsdl_parse_path(parser, &path));

	struct ctf_location *location = ARENA_NEW(parser->arena, struct ctf_location);
	char *rest = arena_strdup(parser->arena, path.text);
	location->origin = strncmp(rest, "env.", 4) == 0 ? CTF_FROM_ENV : CTF_FROM_NEAREST;
	for (int scope = 0; scope < CTF_SCOPE_COUNT; scope++) {
		if (starts_with(path.text, prefixes[scope])) {
			location->origin = CTF_FROM_SCOPE;
			location->scope = scope;
			rest += strlen(prefixes[scope]);
		}
	}
	size_t dots = 0;
	for (const char *at = rest; *at; at++)
		dots += *at == '.';
	location->names = ARENA_ARRAY(parser->arena, const char *, dots + 1);
	while (rest)
		location->names[location->name_count++] = strsep(&rest, ".");
	*out = location;
	return NULL;
}

/* Wrap *type in the arrays that any `[length]`s declare. The first is the outermost. */
static struct error *parse_dimensions(struct tsdl_parser *parser, int depth, struct ctf_field *type)
{
	if (!tsdl_accept(parser, '['))
		return NULL;
	if (depth > CTF_MAX_DEPTH)
		return corrupt("arrays are nested deeper than the limit of %d", CTF_MAX_DEPTH);

	struct ctf_field array = { .kind = CTF_ARRAY, .alignment = 1 };
	uint64_t length = parser->lexer.token.number;
	if (tsdl_accept(parser, TSDL_NUMBER)) {
		array.length = length;
	} else {
		array.extent = CTF_COUNTED;
		TRY(parse_location(parser, &array.location));
	}
	TRY(tsdl_expect(parser, ']'));
	TRY(parse_dimensions(parser, depth + 1, type));

	if (type->kind == CTF_INTEGER && !type->is_enum && type->unit_bytes && type->length == 8 &&
	    type->alignment == 8) {
		array.kind = CTF_TEXT;
		array.alignment = 8;
		array.unit_bytes = 1;
	} else {
		array.members = arena_copy(parser->arena, type, sizeof(*type));
		array.member_count = 1;
	}
	*type = array;
	return NULL;
}

static struct error *parse_declarator(struct tsdl_parser *parser, struct ctf_field *type,
				      const char **name)
{
	*name = tsdl_token_text(&parser->lexer.token, parser->arena);
	if (!tsdl_accept(parser, TSDL_WORD))
		return tsdl_unexpected(parser, "a name");
	TRY(ctf_metadata_check_size(parser->metadata));
	return parse_dimensions(parser, 0, type);
}

static bool at_alias(const struct tsdl_parser *parser)
{
	return tsdl_at_word(parser, "typealias") || tsdl_at_word(parser, "typedef");
}

static struct error *parse_member_list(struct tsdl_parser *parser, field_vector *members)
{
	while (!tsdl_accept(parser, '}')) {
		if (at_alias(parser)) {
			TRY(tsdl_parse_declaration(parser));
			continue;
		}
		struct ctf_field type = { 0 };
		TRY(parse_specifier(parser, true, &type));
		if (tsdl_accept(parser, ';'))
			continue;
		do {
			struct ctf_field member = type;
			const char *name;
			TRY(parse_declarator(parser, &member, &name));
			if (members->count == CTF_MAX_MEMBERS)
				return corrupt("more members than the limit of %d",
					       CTF_MAX_MEMBERS);
			member.declared_name = name;
			member.name = name + (name[0] == '_');
			vector_push(members, member);
		} while (tsdl_accept(parser, ','));
		TRY(tsdl_expect(parser, ';'));
	}
	return NULL;
}

static struct error *parse_members(struct tsdl_parser *parser, struct ctf_field *type)
{
	AUTO_VECTOR field_vector members = { 0 };
	struct tsdl_names names;
	tsdl_names_open(parser, &names);
	struct error *err = parse_member_list(parser, &members);
	tsdl_names_close(parser);
	type->members = arena_copy(parser->arena, members.items, members.count * sizeof(*type));
	type->member_count = members.count;
	return err;
}

/* The name after `struct`, `variant` or `enum`, with that word before it; or NULL. */
static const char *parse_tag_name(struct tsdl_parser *parser, const char *keyword)
{
	struct tsdl_token token = parser->lexer.token;
	if (!tsdl_accept(parser, TSDL_WORD))
		return NULL;
	return arena_printf(parser->arena, "%s %.*s", keyword, (int)token.length, token.start);
}

static struct error *parse_struct(struct tsdl_parser *parser, struct ctf_field *type)
{
	const char *name = parse_tag_name(parser, "struct");
	bool has_body = tsdl_accept(parser, '{');
	*type = (struct ctf_field){ .kind = CTF_STRUCT, .alignment = 1 };
	if (!has_body && !name)
		return tsdl_unexpected(parser, "a name or '{'");
	TRY(has_body ? parse_members(parser, type) : look_up(parser, name, type));

	struct tsdl_lexer before = parser->lexer;
	if (tsdl_accept_word(parser, "align") && tsdl_accept(parser, '(')) {
		uint64_t alignment = parser->lexer.token.number;
		if (!tsdl_accept(parser, TSDL_NUMBER))
			return tsdl_unexpected(parser, "a number");
		TRY(ctf_check_alignment(alignment));
		type->alignment = MAX(type->alignment, alignment);
		TRY(tsdl_expect(parser, ')'));
	} else {
		parser->lexer = before;
	}
	if (name && has_body)
		define(parser, name, type);
	return NULL;
}

static struct error *parse_variant(struct tsdl_parser *parser, struct ctf_field *type)
{
	const char *name = parse_tag_name(parser, "variant");
	const struct ctf_location *tag = NULL;
	if (tsdl_accept(parser, '<')) {
		TRY(parse_location(parser, &tag));
		TRY(tsdl_expect(parser, '>'));
	}
	bool has_body = tsdl_accept(parser, '{');
	*type = (struct ctf_field){ .kind = CTF_VARIANT, .alignment = 1 };
	if (!has_body && !name)
		return tsdl_unexpected(parser, "a name or '{'");
	TRY(has_body ? parse_members(parser, type) : look_up(parser, name, type));
	type->location = tag ?: type->location;
	if (name && has_body)
		define(parser, name, type);
	return NULL;
}

/* A label may be listed many times, and takes its place from the first. */
struct enumerator {
	const char *name;
	VECTOR(struct ctf_range) ranges;
};

struct enumerators {
	VECTOR(struct enumerator *) in_order;
	struct map by_name;
};

static struct error *parse_bound(struct tsdl_parser *parser, __int128 *bound)
{
	struct tsdl_constant value;
	TRY(tsdl_parse_constant(parser, &value));
	*bound = value.number;
	return value.is_number ? NULL : corrupt("an enumeration's values must be numbers");
}

static struct error *parse_enumerators(struct tsdl_parser *parser, struct enumerators *all)
{
	for (__int128 next = 0; !tsdl_accept(parser, '}');) {
		const char *name = tsdl_token_text(&parser->lexer.token, parser->arena);
		if (!tsdl_accept(parser, TSDL_WORD) && !tsdl_accept(parser, TSDL_STRING))
			return tsdl_unexpected(parser, "a label");
		TRY(ctf_metadata_check_size(parser->metadata));
		__int128 low = next;
		if (tsdl_accept(parser, '='))
			TRY(parse_bound(parser, &low));
		__int128 high = low;
		if (tsdl_accept(parser, TSDL_ELLIPSIS))
			TRY(parse_bound(parser, &high));
		if (high < low)
			return corrupt("the range of label '%.80s' ends before it begins", name);
		next = high + 1;

		struct enumerator *enumerator = map_get(&all->by_name, name, strlen(name));
		if (!enumerator) {
			enumerator = ARENA_NEW(parser->arena, struct enumerator);
			enumerator->name = name;
			map_put(&all->by_name, name, strlen(name), enumerator);
			vector_push(&all->in_order, enumerator);
		}
		vector_push(&enumerator->ranges,
			    (struct ctf_range){ (uint64_t)low, (uint64_t)high });
		if (parser->lexer.token.kind != '}')
			TRY(tsdl_expect(parser, ','));
	}
	return NULL;
}

static struct error *parse_labels(struct tsdl_parser *parser, struct ctf_field *type)
{
	struct enumerators all = { 0 };
	struct error *err = parse_enumerators(parser, &all);
	struct ctf_label *labels = ARENA_ARRAY(parser->arena, struct ctf_label, all.in_order.count);
	for (size_t i = 0; i < all.in_order.count; i++) {
		struct enumerator *enumerator = all.in_order.items[i];
		labels[i].name = enumerator->name;
		labels[i].ranges.count = enumerator->ranges.count;
		labels[i].ranges.items =
			arena_copy(parser->arena, enumerator->ranges.items,
				   enumerator->ranges.count * sizeof(struct ctf_range));
		vector_fini(&enumerator->ranges);
	}
	type->is_enum = true;
	type->labels = labels;
	type->label_count = all.in_order.count;
	vector_fini(&all.in_order);
	map_fini(&all.by_name);
	return err;
}

static struct error *parse_enum(struct tsdl_parser *parser, struct ctf_field *type)
{
	const char *name = parse_tag_name(parser, "enum");
	if (tsdl_accept(parser, ':'))
		TRY(parse_specifier(parser, false, type));
	else if (name && parser->lexer.token.kind != '{')
		return look_up(parser, name, type);
	else
		TRY(look_up(parser, "int", type));
	if (type->kind != CTF_INTEGER)
		return corrupt("an enumeration must be held in an integer of up to 64 bits");
	TRY(tsdl_expect(parser, '{'));
	TRY(parse_labels(parser, type));
	if (name)
		define(parser, name, type);
	return NULL;
}

/* A name of one or more words and stars, such as `unsigned long *`. */
static struct error *parse_type_name(struct tsdl_parser *parser, bool name_follows,
				     struct text *name)
{
	struct tsdl_lexer *lexer = &parser->lexer;
	text_append(name, "", 0);
	while (lexer->token.kind == TSDL_WORD || lexer->token.kind == '*') {
		struct tsdl_lexer before = *lexer;
		if (tsdl_accept_word(parser, "const"))
			continue;
		tsdl_advance(lexer);
		if (name_follows && name->length && before.token.kind == TSDL_WORD &&
		    lexer->token.kind != TSDL_WORD && lexer->token.kind != '*' &&
		    lexer->token.kind != TSDL_END) {
			*lexer = before;
			break;
		}
		text_append(name, " ", name->length > 0);
		text_append(name, before.token.start, before.token.length);
	}
	return name->length ? NULL : tsdl_unexpected(parser, "a type");
}

static struct error *parse_any_type(struct tsdl_parser *parser, bool name_follows,
				    struct ctf_field *type)
{
	tsdl_accept_word(parser, "const");
	if (tsdl_accept_word(parser, "integer"))
		return parse_number_type(parser, CTF_INTEGER, type);
	if (tsdl_accept_word(parser, "floating_point"))
		return parse_number_type(parser, CTF_FLOAT, type);
	if (tsdl_accept_word(parser, "string"))
		return parse_string_type(parser, type);
	if (tsdl_accept_word(parser, "struct"))
		return parse_struct(parser, type);
	if (tsdl_accept_word(parser, "variant"))
		return parse_variant(parser, type);
	if (tsdl_accept_word(parser, "enum"))
		return parse_enum(parser, type);

	AUTO_TEXT struct text name = { 0 };
	TRY(parse_type_name(parser, name_follows, &name));
	return look_up(parser, name.bytes, type);
}

static struct error *parse_specifier(struct tsdl_parser *parser, bool name_follows,
				     struct ctf_field *type)
{
	if (parser->depth > CTF_MAX_DEPTH)
		return corrupt("types are nested deeper than the limit of %d", CTF_MAX_DEPTH);
	TRY(ctf_metadata_check_size(parser->metadata));
	parser->depth++;
	struct error *err = parse_any_type(parser, name_follows, type);
	parser->depth--;
	return err;
}

struct error *tsdl_parse_type(struct tsdl_parser *parser, struct ctf_field *type)
{
	TRY(parse_specifier(parser, false, type));
	return parse_dimensions(parser, 0, type);
}

bool tsdl_at_declaration(const struct tsdl_parser *parser)
{
	return at_alias(parser) || tsdl_at_word(parser, "struct") ||
	       tsdl_at_word(parser, "variant") || tsdl_at_word(parser, "enum");
}

struct error *tsdl_parse_declaration(struct tsdl_parser *parser)
{
	struct ctf_field type = { 0 };
	if (tsdl_accept_word(parser, "typealias")) {
		AUTO_TEXT struct text name = { 0 };
		TRY(tsdl_parse_type(parser, &type));
		if (!tsdl_accept(parser, TSDL_TYPE_ASSIGN))
			return tsdl_unexpected(parser, "':='");
		TRY(parse_type_name(parser, false, &name));
		if (parser->lexer.token.kind == ';')
			define(parser, name.bytes, &type);
	} else if (tsdl_accept_word(parser, "typedef")) {
		TRY(parse_specifier(parser, true, &type));
		do {
			struct ctf_field declared = type;
			const char *name;
			TRY(parse_declarator(parser, &declared, &name));
			define(parser, name, &declared);
		} while (tsdl_accept(parser, ','));
	} else {
		do
			TRY(parse_specifier(parser, false, &type));
		while (tsdl_at_declaration(parser));
	}
	return tsdl_expect(parser, ';');
}
