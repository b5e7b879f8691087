/* Types, and the declarations of variables, inlines, enums, structures and typedefs. */
#include "record/dlang/check.h"
#include "record/dlang/syntax/parser.h"

#include <string.h>

#define TYPE_SIZE_LIMIT (1 << 24)

enum word {
	CHAR,
	SHORT,
	INT,
	LONG,
	SIGNED,
	UNSIGNED,
	CONST,
	VOLATILE,
	WORD_COUNT
};

static const char *const words[WORD_COUNT] = {
	"char", "short", "int", "long", "signed", "unsigned", "const", "volatile",
};

static enum word word_of(const struct token *token)
{
	enum word word = 0;
	while (word < WORD_COUNT && !token_is_word(token, words[word]))
		word++;
	return word;
}

static void *find(const struct map *map, const char *name)
{
	return map_get(map, name, strlen(name));
}

static void define(struct map *map, const char *name, const void *meaning)
{
	map_put(map, name, strlen(name), (void *)meaning);
}

bool starts_type(const struct parser *parser, const struct token *token)
{
	return word_of(token) < WORD_COUNT || token_is_word(token, "enum") ||
	       token_is_word(token, "struct") || token_is_word(token, "union") ||
	       token_is_word(token, "float") || token_is_word(token, "double") ||
	       (token->kind == TOKEN_NAME && find(&parser->script->types, token->text));
}

static int64_t parse_constant(struct parser *parser)
{
	struct node *node = parse_assignment(parser);
	if (!parser->err)
		parser_fail(parser,
			    check_constant(&(struct checker){ .script = parser->script }, node));
	return parser->err ? 0 : node->number;
}

static void parse_enum(struct parser *parser)
{
	bool has_tag = parser_accept(parser, TOKEN_NAME);
	if (has_tag && parser->token.kind != '{')
		return;
	parser_expect(parser, '{');
	uint64_t value = 0;
	do {
		struct token name = parser_expect_name(parser);
		if (parser_accept(parser, '='))
			value = parse_constant(parser);
		define(&parser->script->inlines, name.text,
		       node_of_number(parser, &name, type_wrap(&type_int, value++), &type_int));
	} while (parser_accept(parser, ',') && parser->token.kind != '}');
	parser_expect(parser, '}');
}

static const struct type *parse_base_type(struct parser *parser);

static const struct type *parse_stars(struct parser *parser, const struct type *type)
{
	while (parser_accept(parser, '*')) {
		type = type_pointer_to(parser->script->arena, type);
		parser_accept_word(parser, "const");
	}
	return type;
}

static const struct type *parse_array(struct parser *parser, const struct type *element)
{
	struct position position = parser->token.position;
	if (!parser_accept(parser, '['))
		return element;
	uint64_t count = parse_constant(parser);
	parser_expect(parser, ']');
	if (count > TYPE_SIZE_LIMIT || count * element->size > TYPE_SIZE_LIMIT)
		parser_fail(parser, error_at(position, E_LIMIT, "this array is too large"));
	struct type array = { TYPE_ARRAY,
			      arena_printf(parser->script->arena, "%s []", element->name),
			      count * element->size, element->alignment, .element = element };
	return arena_copy(parser->script->arena, &array, sizeof(array));
}

static void parse_members(struct parser *parser, struct type *type, bool is_union)
{
	AUTO_VECTOR VECTOR(struct member) members = { 0 };
	uint32_t size = 0, alignment = 1;
	while (parser->token.kind != '}' && parser->token.kind != TOKEN_END) {
		const struct type *base = parse_base_type(parser);
		do {
			const struct type *own = parse_stars(parser, base);
			struct token name = parser_expect_name(parser);
			own = parse_array(parser, own);
			if (!own->alignment || parser->token.kind == ':' ||
			    size > TYPE_SIZE_LIMIT) {
				parser_fail(
					parser,
					error_at(
						name.position, E_UNSUPPORTED,
						"members that are strings, bit-fields, incomplete or huge are not supported"));
				return;
			}
			uint32_t offset = is_union ? 0 : ALIGN_UP(size, own->alignment);
			vector_push(&members, (struct member){ name.text, own, .offset = offset });
			size = MAX(size, offset + own->size);
			alignment = MAX(alignment, own->alignment);
		} while (parser_accept(parser, ','));
		parser_expect(parser, ';');
	}
	parser_expect(parser, '}');
	vector_push(&members, (struct member){ 0 });
	type->members = arena_copy(parser->script->arena, members.items,
				   members.count * sizeof(*members.items));
	type->size = ALIGN_UP(size, alignment);
	type->alignment = alignment;
}

static const struct type *parse_struct(struct parser *parser)
{
	struct script *script = parser->script;
	struct token word = parser_take(parser);
	const char *tag = parser->token.kind == '{' ? NULL : parser_expect_name(parser).text;
	struct type *type = tag ? find(&script->tags, tag) : NULL;
	if (!type || (type->members && parser->token.kind == '{')) {
		type = ARENA_NEW(script->arena, struct type);
		type->kind = TYPE_STRUCT;
		type->name = arena_printf(script->arena, "%s %s", word.text, tag ?: "{...}");
		if (tag)
			define(&script->tags, tag, type);
	}
	if (parser_accept(parser, '{') && parser_descend(parser)) {
		parse_members(parser, type, token_is_word(&word, "union"));
		parser->depth--;
	}
	return type;
}

static const struct type *parse_base_type(struct parser *parser)
{
	bool has[WORD_COUNT] = { false }, is_integer = false;
	for (enum word word; (word = word_of(&parser->token)) < WORD_COUNT; parser_take(parser)) {
		has[word] = true;
		is_integer |= word < CONST;
	}
	if (is_integer)
		return type_integer(has[CHAR]	 ? 1
				    : has[SHORT] ? 2
				    : has[LONG]	 ? 8
						 : 4,
				    !has[UNSIGNED]);
	if (token_is_word(&parser->token, "struct") || token_is_word(&parser->token, "union"))
		return parse_struct(parser);
	if (parser_accept_word(parser, "enum")) {
		parse_enum(parser);
		return &type_int;
	}
	struct token name = parser_expect_name(parser);
	const struct type *type = find(&parser->script->types, name.text);
	if (!type)
		parser_fail(parser, starts_type(parser, &name)
					    ? error_at(name.position, E_UNSUPPORTED,
						       "D has no floating-point numbers")
					    : error_at(name.position, E_NAME,
						       "there is no type named %s", name.text));
	return type ?: &type_int;
}

const struct type *parse_type(struct parser *parser)
{
	return parse_stars(parser, parse_base_type(parser));
}

static void parse_inline(struct parser *parser)
{
	const struct type *type = parse_type(parser);
	struct token name = parser_expect_name(parser);
	if (parser->token.kind == '[')
		parser_fail(parser, error_at(name.position, E_UNSUPPORTED,
					     "inline arrays are not supported"));
	parser_expect(parser, '=');
	struct node *value = parse_assignment(parser);
	struct node *cast = node_new(parser, NODE_CAST, &name, &value, 1);
	cast->type = type;
	define(&parser->script->inlines, name.text, cast);
}

static void parse_typedef(struct parser *parser)
{
	const struct type *base = parse_base_type(parser);
	do {
		const struct type *type = parse_stars(parser, base);
		struct token name = parser_expect_name(parser);
		define(&parser->script->types, name.text, parse_array(parser, type));
	} while (parser_accept(parser, ','));
}

/* An array with a size is kept as an associative one, with a number for its key. */
static void parse_key_types(struct parser *parser, struct tuple *keys)
{
	do {
		const struct type *type = &type_long;
		if (starts_type(parser, &parser->token)) {
			type = parse_type(parser);
			parser_accept(parser, TOKEN_NAME);
		} else {
			parse_constant(parser);
		}
		if (type->kind != TYPE_STRING && !type_is_scalar(type))
			parser_expected(parser, "a key that is an integer, a pointer or a string");
		keys->sizes[keys->count] = sizeof(uint64_t);
		keys->types[keys->count++] = type;
	} while (keys->count < KEY_LIMIT && parser_accept(parser, ','));
	parser_expect(parser, ']');
}

static void parse_variables(struct parser *parser, enum scope scope)
{
	// `self x;` is an int.
	struct lexer ahead = parser->lexer;
	bool has_type =
		starts_type(parser, &parser->token) || lexer_next(&ahead).kind == TOKEN_NAME;
	const struct type *base = has_type ? parse_base_type(parser) : &type_int;
	while (parser->token.kind != ';' && !parser->err) {
		struct variable model = { .scope = scope, .type = parse_stars(parser, base) };
		struct token name = parser_expect_name(parser);
		model.name = name.text;
		if (parser_accept(parser, '['))
			parse_key_types(parser, &model.keys);
		if (!parser->err)
			parser_fail(parser,
				    variable_declare(parser->script, &model, name.position));
		if (!parser_accept(parser, ','))
			break;
	}
}

bool parse_declaration(struct parser *parser)
{
	// A provider may have the name of a type.
	const struct position *after = &parser->lexer.position;
	if (parser->token.kind != TOKEN_NAME || after->source->text[after->offset] == ':')
		return false;
	static const char *const absent[] = { "translator", "provider", "extern" };
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		if (token_is_word(&parser->token, absent[i]))
			parser_fail(parser,
				    error_at(parser->token.position, E_UNSUPPORTED,
					     "%s declarations are not supported", absent[i]));
	if (parser_accept_word(parser, "inline"))
		parse_inline(parser);
	else if (parser_accept_word(parser, "typedef"))
		parse_typedef(parser);
	else if (parser_accept_word(parser, "self"))
		parse_variables(parser, SCOPE_THREAD);
	else if (parser_accept_word(parser, "this"))
		parse_variables(parser, SCOPE_CLAUSE);
	else if (starts_type(parser, &parser->token))
		parse_variables(parser, SCOPE_GLOBAL);
	else
		return parser->err;
	parser_expect(parser, ';');
	return true;
}
