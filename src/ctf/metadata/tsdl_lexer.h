/* The tokens of TSDL, CTF 1.8's C-like metadata language. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/** Punctuation of one character is its own kind. */
enum tsdl_token_kind {
	TSDL_END = 256,
	TSDL_WORD,
	TSDL_NUMBER,
	TSDL_STRING,
	TSDL_TYPE_ASSIGN, /* := */
	TSDL_ELLIPSIS,
	TSDL_BAD_NUMBER,
};

struct tsdl_token {
	int kind;
	unsigned line;
	const char *start;
	size_t length;
	uint64_t number;
};

struct tsdl_lexer {
	const char *at, *end;
	unsigned line;
	const char *previous_end; /* of the token before this one */
	unsigned previous_line;
	bool ends_inside_token;
	struct tsdl_token token;
};

/** Step to the next token. */
void tsdl_advance(struct tsdl_lexer *lexer);

/** A word, or a string without its quotes and escapes. */
NEVER_NULL const char *tsdl_token_text(const struct tsdl_token *token, struct arena *arena);
