/*
 * The parser works by recursive descent. After the first mistake the input seems to have ended, so
 * every loop stops and no function needs to pass an error on. What they return then is never used.
 */
#pragma once

#include "record/dlang/syntax/lexer.h"

/* How deeply expressions, blocks and structures may nest. */
#define NESTING_LIMIT 400

struct parser {
	struct script *script;
	struct lexer lexer;
	struct token token; /* the next */
	struct error *err;
	uint32_t depth;
};

typedef VECTOR(struct node *) node_vector;

/** Add a source's declarations and clauses to the script. */
struct error *parse_source(struct script *script, const struct script_source *source);

/** Note a mistake. The parser takes over the error. */
void parser_fail(struct parser *parser, struct error *err);
void parser_expected(struct parser *parser, const char *what);

struct token parser_take(struct parser *parser);
bool parser_accept(struct parser *parser, int kind);
bool parser_accept_word(struct parser *parser, const char *word);
void parser_expect(struct parser *parser, char kind);
struct token parser_expect_name(struct parser *parser);
bool token_is_word(const struct token *token, const char *word);

/** False, having failed, if that is too deep. Otherwise the caller later takes 1 from `depth`. */
bool parser_descend(struct parser *parser);

struct node *node_new(struct parser *parser, enum node_kind kind, const struct token *token,
		      struct node *const *operands, size_t count);
struct node *node_of_number(struct parser *parser, const struct token *token, uint64_t number,
			    const struct type *type);
struct node *parse_expression(struct parser *parser);
/** One with no comma outside brackets. */
struct node *parse_assignment(struct parser *parser);

bool starts_type(const struct parser *parser, const struct token *token);
/** As in a cast. */
const struct type *parse_type(struct parser *parser);
/** False if a clause comes next instead. */
bool parse_declaration(struct parser *parser);
