/*
 * Parses one simple SELECT, wherever it stands in a statement, and steps over those that are nested
 * in it. SQLite has already accepted the statement, so what this does not know is no error: that
 * SELECT is just left as it is. It refuses COLLATE, so all texts are compared by their bytes, and
 * a function's name in quotes, so that one is known by its word.
 */
#pragma once

#include "analysis/sql/rewrite/tokens.h"

enum node_kind {
	NODE_LITERAL,
	NODE_NAME,
	NODE_SUBQUERY,
	NODE_CALL,
	NODE_OTHER, /* an operator that is only ever left to SQLite */

	NODE_OR,
	NODE_AND,
	NODE_NOT,
	NODE_IS,
	NODE_EQUAL,
	NODE_LESS,
	NODE_AT_MOST,
	NODE_GREATER,
	NODE_AT_LEAST,
	NODE_BETWEEN,
	NODE_IN, /* the value, and then the list */
	NODE_LIKE,
	NODE_GLOB,
	NODE_IS_NULL,
	NODE_BIT_AND,
	NODE_ADD,
	NODE_SUBTRACT,
	NODE_MULTIPLY,
	NODE_DIVIDE,
	NODE_REMAINDER,
	NODE_NEGATE,
	NODE_PLUS,
	NODE_CAST,
	NODE_CASE,	    /* each test and its value, and then perhaps the ELSE */
	NODE_CASE_OF_VALUE, /* the same after a value */
};

struct node {
	enum node_kind kind;
	struct token_range range; /* with any parentheses around it */
	struct node *child, *next;
	bool is_negated;

	/* A literal's own, a column's or function's name, or the first word of a CAST's type. */
	const struct token *token;
	const struct token *qualifier; /* of a name; or NULL */

	/* Of a call. */
	size_t argument_count;
	struct token_range call; /* up to its closing parenthesis */
	struct node *filter, *window_terms;
	bool is_distinct, is_windowed;

	/* Of a result, or of a term of ORDER BY. */
	const struct token *alias;
	struct token_range item; /* with the alias */
	bool is_star, is_descending, has_nulls_first;

	/* For the parser's caller, which remembers here what it has worked out. */
	const struct formula *formula;
	unsigned contents;
	bool is_compiled, has_contents;
};

struct from_item {
	struct token_range range;  /* with the alias */
	const struct token *name;  /* NULL for a subquery, which begins after the first token */
	const struct token *alias; /* the name, if it has no other; or NULL */
	bool keeps_order;	   /* its join is LEFT or CROSS */
	struct node *on, *using;   /* the latter is a list of names */
	struct from_item *next;
};

/** Each of its lists is linked by `next`. */
struct select {
	bool is_distinct;
	bool is_in_compound; /* if so, it has no ORDER BY or LIMIT of its own */
	struct node *results, *where, *groups, *having, *order, *limit, *offset;
	struct node *compound_order; /* the ORDER BY of the whole compound */
	struct from_item *from;
};

/** Parse from the keyword SELECT, which is token `first`. NULL if it is not understood. */
struct select *select_parse(struct arena *arena, const token_vector *tokens, size_t first);

#define foreach_linked(item, first) \
	for (__typeof__(*(first)) *item = (first); item; item = item->next)
