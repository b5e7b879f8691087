/*
 * The lexer makes each token only when the parser asks for it, since a probe description is read by
 * other rules than an expression.
 */
#pragma once

#include "record/dlang/program.h"

struct token {
	int kind;
	int op; /* of TOKEN_ASSIGN_WITH */
	struct position position;
	const char *text; /* as typed; of a string its contents; of TOKEN_ERROR what is wrong */
	const char *tag;  /* of TOKEN_ERROR */
	uint64_t number;
	const struct type *type;
};

/* A copy of one can look ahead. */
struct lexer {
	struct script *script;
	struct position position;
};

struct token lexer_next(struct lexer *lexer);

/** Read again from the start of `first`, as a TOKEN_STRING with its macro arguments put in. */
struct token lexer_description(struct lexer *lexer, const struct token *first);
