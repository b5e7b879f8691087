/* Parses statements and clauses, and has the parser's helpers for tokens. */
#include "record/dlang/syntax/parser.h"

#include <string.h>

void parser_fail(struct parser *parser, struct error *err)
{
	parser->err = error_first(parser->err, err);
	if (parser->err)
		parser->token.kind = TOKEN_END;
}

void parser_expected(struct parser *parser, const char *what)
{
	struct token token = parser->token;
	if (token.kind == TOKEN_ERROR)
		parser_fail(parser, error_at(token.position, token.tag, "%s", token.text));
	else if (token.kind == TOKEN_END)
		parser_fail(parser,
			    error_at(token.position, E_SYNTAX,
				     "syntax error: expected %s, but the script ends", what));
	else
		parser_fail(parser,
			    error_at(token.position, E_SYNTAX,
				     "syntax error: expected %s before '%s'", what, token.text));
}

struct token parser_take(struct parser *parser)
{
	struct token taken = parser->token;
	if (!parser->err)
		parser->token = lexer_next(&parser->lexer);
	return taken;
}

bool parser_accept(struct parser *parser, int kind)
{
	if (parser->token.kind != kind)
		return false;
	parser_take(parser);
	return true;
}

bool token_is_word(const struct token *token, const char *word)
{
	return token->kind == TOKEN_NAME && strcmp(token->text, word) == 0;
}

bool parser_accept_word(struct parser *parser, const char *word)
{
	return token_is_word(&parser->token, word) && parser_accept(parser, TOKEN_NAME);
}

void parser_expect(struct parser *parser, char kind)
{
	if (!parser_accept(parser, kind))
		parser_expected(parser, (char[]){ '\'', kind, '\'', '\0' });
}

struct token parser_expect_name(struct parser *parser)
{
	if (parser->token.kind != TOKEN_NAME)
		parser_expected(parser, "a name");
	return parser_take(parser);
}

bool parser_descend(struct parser *parser)
{
	if (parser->depth < NESTING_LIMIT) {
		parser->depth++;
		return true;
	}
	parser_fail(parser, error_at(parser->token.position, E_LIMIT, "this is nested over %d deep",
				     NESTING_LIMIT));
	return false;
}

static struct node *parse_statement(struct parser *parser);

static struct node *empty_block(struct parser *parser)
{
	return node_new(parser, NODE_BLOCK, &parser->token, NULL, 0);
}

static struct node *parse_block(struct parser *parser)
{
	struct token brace = parser_take(parser);
	AUTO_VECTOR node_vector statements = { 0 };
	while (parser->token.kind != '}' && parser->token.kind != TOKEN_END)
		if (!parser_accept(parser, ';'))
			vector_push(&statements, parse_statement(parser));
	parser_expect(parser, '}');
	return node_new(parser, NODE_BLOCK, &brace, statements.items, statements.count);
}

static struct node *parse_if(struct parser *parser)
{
	struct token word = parser_take(parser);
	struct node *parts[3];
	parser_expect(parser, '(');
	parts[0] = parse_expression(parser);
	parser_expect(parser, ')');
	parts[1] = parse_statement(parser);
	parts[2] =
		parser_accept_word(parser, "else") ? parse_statement(parser) : empty_block(parser);
	return node_new(parser, NODE_CHOICE, &word, parts, ARRAY_SIZE(parts));
}

static struct node *parse_statement(struct parser *parser)
{
	static const char *const absent[] = { "for", "while", "do", "switch", "goto", "return" };
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		if (token_is_word(&parser->token, absent[i]))
			parser_fail(parser, error_at(parser->token.position, E_SYNTAX,
						     "D has no '%s' statement", absent[i]));
	if (!parser_descend(parser))
		return empty_block(parser);
	struct node *statement;
	if (parser->token.kind == '{') {
		statement = parse_block(parser);
	} else if (token_is_word(&parser->token, "if")) {
		statement = parse_if(parser);
	} else {
		statement = parse_expression(parser);
		if (parser->token.kind != '}')
			parser_expect(parser, ';');
	}
	parser->depth--;
	return statement;
}

/* The fields that are given are the last ones. */
static void parse_description(struct parser *parser, struct clause *clause)
{
	struct token first = parser->token, token = lexer_description(&parser->lexer, &first);
	if (parser->err || token.kind == TOKEN_ERROR || !*token.text) {
		if (token.kind == TOKEN_ERROR)
			parser->token = token;
		parser_expected(parser, "a probe description");
		return;
	}
	struct description description = { token.position, token.text, "", "", "", .name = "" };
	char *fields = arena_printf(parser->script->arena, "%s%.*s", token.text,
				    (int)token.position.source->omitted_fields, ":::");
	for (char *rest = fields; rest;) {
		if (description.provider == fields)
			parser_fail(
				parser,
				error_at(token.position, E_PROBE,
					 "%s has more fields than provider:module:function:name",
					 token.text));
		description.provider = description.module;
		description.module = description.function;
		description.function = description.name;
		description.name = strsep(&rest, ":");
	}
	vector_push(&clause->descriptions, description);
	parser_take(parser);
}

static void parse_clause(struct parser *parser)
{
	struct script *script = parser->script;
	if (script->clauses.count == CLAUSE_LIMIT)
		parser_fail(parser, error_at(parser->token.position, E_LIMIT,
					     "a script has at most %d clauses", CLAUSE_LIMIT));
	struct clause *clause = ARENA_NEW(script->arena, struct clause);
	clause->index = script->clauses.count;
	clause->source_index = script->source_count;
	vector_push(&script->clauses, clause);
	do
		parse_description(parser, clause);
	while (parser_accept(parser, ','));
	if (parser_accept(parser, '/')) {
		clause->predicate = parse_expression(parser);
		if (!parser_accept(parser, TOKEN_PREDICATE_END))
			parser_expected(parser, "the '/' that ends the predicate");
	}
	if (parser->token.kind != '{' && parser->token.kind != TOKEN_END)
		parser_expected(parser, "a predicate or '{'");
	clause->body = parser->token.kind == '{' ? parse_block(parser) : empty_block(parser);
}

struct error *parse_source(struct script *script, const struct script_source *source)
{
	struct parser parser = { .script = script,
				 .lexer = { script, { source, 0, source->lines_before + 1 } } };
	parser_take(&parser);
	while (parser.token.kind != TOKEN_END)
		if (!parser_accept(&parser, ';') && !parse_declaration(&parser))
			parse_clause(&parser);
	return parser.err;
}
