/* The tree of an expression. The parser gives its shape, and the checker the rest. */
#pragma once

#include "record/dlang/diagnostic.h"
#include "record/dlang/type.h"

/* A token of one character is that character. */
enum token_kind {
	TOKEN_END = 256,
	TOKEN_ERROR,
	TOKEN_NAME,
	TOKEN_AGGREGATION,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_ASSIGN_WITH, /* += and the like */
	TOKEN_PREDICATE_END,
	TOKEN_ARROW,
	TOKEN_INCREMENT,
	TOKEN_DECREMENT,
	TOKEN_SHIFT_LEFT,
	TOKEN_SHIFT_RIGHT,
	TOKEN_AND,
	TOKEN_OR,
	TOKEN_XOR,
	TOKEN_EQUAL,
	TOKEN_UNEQUAL,
	TOKEN_AT_MOST,
	TOKEN_AT_LEAST,
};

enum node_kind {
	NODE_LITERAL,
	NODE_VARIABLE,	  /* operands: its subscripts */
	NODE_AGGREGATION, /* operands: its keys */
	NODE_CALL,
	NODE_UNARY,
	NODE_BINARY,
	NODE_ASSIGN, /* the operator is '=', or the '+' of += and ++ */
	NODE_CHOICE, /* ?: and if */
	NODE_CAST,
	NODE_SIZEOF,
	NODE_INDEX,
	NODE_MEMBER,
	NODE_BLOCK,
};

enum scope {
	SCOPE_GLOBAL,
	SCOPE_THREAD,
	SCOPE_CLAUSE,
	SCOPE_COUNT
};

struct node {
	enum node_kind kind;
	struct position position;
	int op;
	bool is_postfix;
	enum scope scope;
	const char *text; /* a name, an operator, or a constant string */
	struct node **operands;
	uint32_t count;
	uint32_t height;

	const struct type *type;
	bool is_constant;
	uint64_t number;   /* if constant; of a stack, its depth */
	uint32_t capacity; /* the most bytes that it has as a string, with the NUL */
	struct variable *variable;
	struct aggregation *aggregation;
	const struct builtin *builtin;
	const struct member *member;
	struct action *action;
};

static inline bool is_comparison(int op)
{
	return op == '<' || op == '>' || (op >= TOKEN_EQUAL && op <= TOKEN_AT_LEAST);
}

static inline bool is_logical(int op)
{
	return op == TOKEN_AND || op == TOKEN_OR || op == TOKEN_XOR;
}

static inline bool is_shift(int op)
{
	return op == TOKEN_SHIFT_LEFT || op == TOKEN_SHIFT_RIGHT;
}
