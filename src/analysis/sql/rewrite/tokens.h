/* Splits a statement into SQLite's tokens, and writes it again with some of them replaced. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD, /* a keyword or a name */
	TOKEN_QUOTED_NAME,
	TOKEN_STRING,
	TOKEN_NUMBER,
	TOKEN_SIGN,
	TOKEN_OTHER, /* a blob or a parameter */
};

struct token {
	enum token_kind kind;
	const char *start, *end; /* in the statement */
	const char *text;	 /* without any quotes */
	size_t closer;		 /* of an opening parenthesis: its partner, or the end */
	size_t opener;		 /* the parenthesis that it is in, plus 1; or 0 */

	/* If this is set, it is written in place of the tokens from this one to before `until`. */
	const char *replacement;
	size_t until;
};

/** The last is a TOKEN_END. */
typedef VECTOR(struct token) token_vector;

/** The tokens from `first` to before `end`. */
struct token_range {
	size_t first, end;
};

void tokens_split(struct arena *arena, const char *sql, token_vector *out);

/** Whether it is this keyword or sign, in any letter case. */
bool token_is(const struct token *token, const char *text);

/** The same for any of some that are separated by spaces. */
bool token_is_among(const struct token *token, const char *texts);

void tokens_replace(token_vector *tokens, struct token_range range, const char *replacement);

/** A range that is not empty, with its replacements. */
char *tokens_write(struct arena *arena, const token_vector *tokens, struct token_range range);

/** A name in double quotes. */
char *quote_name(struct arena *arena, const char *name);
