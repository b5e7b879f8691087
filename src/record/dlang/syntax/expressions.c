/* Parses expressions. See parser.h. */
#include "record/dlang/syntax/parser.h"

#include <string.h>

/* Inlines that use inlines can double a script's size with each line. */
#define TREE_BYTES_LIMIT (64 << 20)

struct node *node_new(struct parser *parser, enum node_kind kind, const struct token *token,
		      struct node *const *operands, size_t count)
{
	struct arena *arena = parser->script->arena;
	struct node *node = ARENA_NEW(arena, struct node);
	*node = (struct node){
		.kind = kind,
		.position = token->position,
		.op = token->op ?: token->kind,
		.text = token->text,
		.operands = count ? arena_copy(arena, operands, count * sizeof(*operands)) : NULL,
		.count = count,
	};
	for (size_t i = 0; i < count; i++)
		node->height = MAX(node->height, operands[i]->height + 1);
	if (node->height > NESTING_LIMIT || arena_used(arena) > TREE_BYTES_LIMIT)
		parser_fail(parser, error_at(token->position, E_LIMIT,
					     "this expression is too large, or nested over %d deep",
					     NESTING_LIMIT));
	return node;
}

static struct node *node_of_one(struct parser *parser, enum node_kind kind,
				const struct token *token, struct node *operand)
{
	return node_new(parser, kind, token, &operand, 1);
}

static struct node *node_of_two(struct parser *parser, enum node_kind kind,
				const struct token *token, struct node *left, struct node *right)
{
	return node_new(parser, kind, token, (struct node *[]){ left, right }, 2);
}

struct node *node_of_number(struct parser *parser, const struct token *token, uint64_t number,
			    const struct type *type)
{
	struct node *node = node_new(parser, NODE_LITERAL, token, NULL, 0);
	node->number = number;
	node->type = type;
	return node;
}

static struct node *nothing(struct parser *parser)
{
	return node_of_number(parser, &parser->token, 0, &type_int);
}

/* Each use of an inline is checked on its own, since types can depend on the clause's probes. */
static struct node *copy_tree(struct parser *parser, const struct node *model,
			      const struct token *use)
{
	struct node *node = node_new(parser, model->kind, use, model->operands, model->count);
	struct node **operands = node->operands;
	*node = *model;
	node->position = use->position;
	node->operands = operands;
	for (uint32_t i = 0; i < node->count && !parser->err; i++)
		operands[i] = copy_tree(parser, operands[i], use);
	return node;
}

/* After the opening bracket. */
static struct node *parse_list(struct parser *parser, enum node_kind kind, const struct token *name,
			       char closing)
{
	AUTO_VECTOR node_vector items = { 0 };
	if (closing != ')' || parser->token.kind != ')')
		do
			vector_push(&items, parse_assignment(parser));
		while (parser_accept(parser, ','));
	parser_expect(parser, closing);
	return node_new(parser, kind, name, items.items, items.count);
}

static struct node *parse_subscripts(struct parser *parser, enum node_kind kind,
				     const struct token *name)
{
	return parser_accept(parser, '[') ? parse_list(parser, kind, name, ']')
					  : node_new(parser, kind, name, NULL, 0);
}

static struct node *parse_name(struct parser *parser)
{
	struct token name = parser_take(parser);
	bool is_self = token_is_word(&name, "self");
	if (is_self || token_is_word(&name, "this")) {
		if (!parser_accept(parser, TOKEN_ARROW))
			parser_expected(parser, "'->'");
		name.text = parser_expect_name(parser).text;
		struct node *variable = parse_subscripts(parser, NODE_VARIABLE, &name);
		variable->scope = is_self ? SCOPE_THREAD : SCOPE_CLAUSE;
		return variable;
	}
	if (token_is_word(&name, "xlate") || token_is_word(&name, "offsetof"))
		parser_fail(parser, error_at(name.position, E_UNSUPPORTED, "%s is not supported",
					     name.text));
	if (parser_accept(parser, '('))
		return parse_list(parser, NODE_CALL, &name, ')');
	const struct node *model = map_get(&parser->script->inlines, name.text, strlen(name.text));
	return model ? copy_tree(parser, model, &name)
		     : parse_subscripts(parser, NODE_VARIABLE, &name);
}

/* Strings side by side are one. */
static struct node *parse_string(struct parser *parser)
{
	struct node *node = node_of_number(parser, &parser->token, 0, &type_string);
	AUTO_TEXT struct text text = { 0 };
	while (parser->token.kind == TOKEN_STRING)
		text_printf(&text, "%s", parser_take(parser).text);
	node->text = arena_strdup(parser->script->arena, text.bytes ?: "");
	return node;
}

static struct node *parse_primary(struct parser *parser)
{
	struct token token = parser->token;
	if (token.kind == TOKEN_NAME)
		return parse_name(parser);
	if (token.kind == TOKEN_STRING)
		return parse_string(parser);
	if (parser_accept(parser, TOKEN_NUMBER))
		return node_of_number(parser, &token, token.number, token.type);
	if (parser_accept(parser, TOKEN_AGGREGATION))
		return parse_subscripts(parser, NODE_AGGREGATION, &token);
	if (!parser_accept(parser, '(')) {
		parser_expected(parser, "an expression");
		return nothing(parser);
	}
	struct node *inner = parse_expression(parser);
	parser_expect(parser, ')');
	return inner;
}

static struct node *step(struct parser *parser, const struct token *token, struct node *target)
{
	return node_of_two(parser, NODE_ASSIGN, token, target,
			   node_of_number(parser, token, 1, &type_int));
}

static struct node *parse_postfix(struct parser *parser)
{
	for (struct node *node = parse_primary(parser);;) {
		struct token token = parser->token;
		if (parser_accept(parser, '[')) {
			node = node_of_two(parser, NODE_INDEX, &token, node,
					   parse_expression(parser));
			parser_expect(parser, ']');
		} else if (parser_accept(parser, '.') || parser_accept(parser, TOKEN_ARROW)) {
			token = parser_expect_name(parser);
			node = node_of_one(parser, NODE_MEMBER, &token, node);
		} else if (parser_accept(parser, TOKEN_INCREMENT) ||
			   parser_accept(parser, TOKEN_DECREMENT)) {
			node = step(parser, &token, node);
			node->is_postfix = true;
		} else {
			return node;
		}
	}
}

/* NULL unless a type in parentheses comes next. */
static const struct type *accept_cast(struct parser *parser)
{
	if (parser->token.kind != '(')
		return NULL;
	struct lexer ahead = parser->lexer;
	struct token next = lexer_next(&ahead);
	if (!starts_type(parser, &next))
		return NULL;
	parser_take(parser);
	const struct type *type = parse_type(parser);
	parser_expect(parser, ')');
	return type;
}

static struct node *parse_unary(struct parser *parser);

static struct node *cast(struct parser *parser, const struct token *token, const struct type *type,
			 struct node *operand)
{
	struct node *node = node_of_one(parser, NODE_CAST, token, operand);
	node->type = type;
	return node;
}

static struct node *parse_prefixed(struct parser *parser)
{
	struct token token = parser->token;
	const struct type *type = accept_cast(parser);
	if (type || parser_accept_word(parser, "stringof"))
		return cast(parser, &token, type ?: &type_string, parse_unary(parser));
	if (parser_accept_word(parser, "sizeof")) {
		type = accept_cast(parser);
		if (!type)
			return node_of_one(parser, NODE_SIZEOF, &token, parse_unary(parser));
		struct node *size = node_of_number(parser, &token, 0, type);
		return node_of_one(parser, NODE_SIZEOF, &token, size);
	}
	if (parser_accept(parser, TOKEN_INCREMENT) || parser_accept(parser, TOKEN_DECREMENT))
		return step(parser, &token, parse_unary(parser));
	if (token.kind >= TOKEN_END || !strchr("+-!~*&", token.kind))
		return parse_postfix(parser);
	parser_take(parser);
	struct node *operand = parse_unary(parser);
	return token.kind == '*' ? node_of_two(parser, NODE_INDEX, &token, operand, nothing(parser))
				 : node_of_one(parser, NODE_UNARY, &token, operand);
}

static struct node *descend(struct parser *parser, struct node *(*parse)(struct parser *))
{
	if (!parser_descend(parser))
		return nothing(parser);
	struct node *node = parse(parser);
	parser->depth--;
	return node;
}

static struct node *parse_unary(struct parser *parser)
{
	return descend(parser, parse_prefixed);
}

/* 0 for what is no binary operator. */
static int precedence(int kind)
{
	static const int levels[][4] = {
		{ TOKEN_OR },
		{ TOKEN_XOR },
		{ TOKEN_AND },
		{ '|' },
		{ '^' },
		{ '&' },
		{ TOKEN_EQUAL, TOKEN_UNEQUAL },
		{ '<', '>', TOKEN_AT_MOST, TOKEN_AT_LEAST },
		{ TOKEN_SHIFT_LEFT, TOKEN_SHIFT_RIGHT },
		{ '+', '-' },
		{ '*', '/', '%' },
	};
	for (size_t level = 0; level < ARRAY_SIZE(levels); level++)
		for (size_t i = 0; i < ARRAY_SIZE(*levels); i++)
			if (levels[level][i] == kind)
				return level + 1;
	return 0;
}

static struct node *parse_binary(struct parser *parser, int above)
{
	struct node *left = parse_unary(parser);
	while (precedence(parser->token.kind) > above) {
		struct token token = parser_take(parser);
		left = node_of_two(parser, NODE_BINARY, &token, left,
				   parse_binary(parser, precedence(token.kind)));
	}
	return left;
}

/* As in DTrace, either branch of ?: may be an assignment. */
static struct node *parse_choice_or_assignment(struct parser *parser)
{
	struct node *left = parse_binary(parser, 0);
	struct token token = parser->token;
	if (parser_accept(parser, '=') || parser_accept(parser, TOKEN_ASSIGN_WITH))
		return node_of_two(parser, NODE_ASSIGN, &token, left, parse_assignment(parser));
	if (!parser_accept(parser, '?'))
		return left;
	struct node *parts[3] = { left, parse_expression(parser) };
	parser_expect(parser, ':');
	parts[2] = parse_assignment(parser);
	return node_new(parser, NODE_CHOICE, &token, parts, ARRAY_SIZE(parts));
}

struct node *parse_assignment(struct parser *parser)
{
	return descend(parser, parse_choice_or_assignment);
}

struct node *parse_expression(struct parser *parser)
{
	struct node *left = parse_assignment(parser);
	while (parser->token.kind == ',') {
		struct token comma = parser_take(parser);
		left = node_of_two(parser, NODE_BINARY, &comma, left, parse_assignment(parser));
	}
	return left;
}
