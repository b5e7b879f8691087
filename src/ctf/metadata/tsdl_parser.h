/* What the parts of the TSDL parser share. It descends recursively, one token ahead. */
#pragma once

#include "ctf/metadata/metadata_build.h"
#include "ctf/metadata/tsdl_lexer.h"

#include <string.h>

/** The type names declared in one pair of braces. The outermost ones are in the metadata. */
struct tsdl_names {
	struct map types;
	struct tsdl_names *outer;
};

struct tsdl_parser {
	struct tsdl_lexer lexer;
	struct ctf_metadata *metadata;
	struct arena *arena;
	struct tsdl_names *names;
	int depth;
};

/** `a.b.c`. A longer one than fits is an error. */
struct tsdl_path {
	char text[256];
};

/** What stands after `=`. */
struct tsdl_constant {
	bool is_number;
	__int128 number;
	const char *text; /* of a string, or of words joined by dots; "" for a number */
};

static inline bool tsdl_accept(struct tsdl_parser *parser, int kind)
{
	if (parser->lexer.token.kind != kind)
		return false;
	tsdl_advance(&parser->lexer);
	return true;
}

static inline bool tsdl_at_word(const struct tsdl_parser *parser, const char *word)
{
	const struct tsdl_token *token = &parser->lexer.token;
	return token->kind == TSDL_WORD && token->length == strlen(word) &&
	       memcmp(token->start, word, token->length) == 0;
}

static inline bool tsdl_accept_word(struct tsdl_parser *parser, const char *word)
{
	return tsdl_at_word(parser, word) && tsdl_accept(parser, TSDL_WORD);
}

NEVER_NULL struct error *tsdl_unexpected(const struct tsdl_parser *parser, const char *wanted);
struct error *tsdl_expect(struct tsdl_parser *parser, char punctuation);

struct error *tsdl_parse_path(struct tsdl_parser *parser, struct tsdl_path *path);
struct error *tsdl_parse_constant(struct tsdl_parser *parser, struct tsdl_constant *constant);

/** These name `key` in their errors. */
struct error *tsdl_to_unsigned(const char *key, const struct tsdl_constant *value, uint64_t *out);
struct error *tsdl_to_bool(const char *key, const struct tsdl_constant *value, bool *out);
struct error *tsdl_to_byte_order(const struct tsdl_constant *value, enum ctf_byte_order *out);

void tsdl_names_open(struct tsdl_parser *parser, struct tsdl_names *names);
void tsdl_names_close(struct tsdl_parser *parser);

/** A type that no field name follows. */
struct error *tsdl_parse_type(struct tsdl_parser *parser, struct ctf_field *type);

/** Whether a typealias, a typedef, or a named structure, variant or enumeration starts here. */
bool tsdl_at_declaration(const struct tsdl_parser *parser);
struct error *tsdl_parse_declaration(struct tsdl_parser *parser);
