/*
 * Gives each expression its type, and folds constants. A variable takes its type from its first
 * assignment, which may come after its first use, so a tree may be checked several times.
 */
#pragma once

#include "record/dlang/program.h"

struct checker {
	struct script *script;
	struct clause *clause; /* NULL in a declaration */
	uint32_t widening_count;
	bool is_inferring; /* go on after a statement that fails */
};

/** Call this after the probes are matched, since types depend on them. */
struct error *check_script(struct script *script);

/** The expression may have any type, even void. */
struct error *check_expression(struct checker *checker, struct node *node);
struct error *check_value(struct checker *checker, struct node *node);
/** An integer or a pointer. */
struct error *check_number(struct checker *checker, struct node *node);
struct error *check_constant(struct checker *checker, struct node *node);
struct error *check_condition(struct checker *checker, struct node *node);

struct error *check_variable(struct checker *checker, struct node *node);
struct error *check_assignment(struct checker *checker, struct node *node);
struct error *variable_declare(struct script *script, const struct variable *model,
			       struct position position);

/**
 * Check the node's operands against the keys so far, and widen those to fit. With `is_new`, this is
 * the first use, which gives the keys their types.
 */
struct error *check_keys(struct checker *checker, struct node *node, struct tuple *keys,
			 bool is_new);

/** The type of a binary operation on two checked operands. */
struct error *operation_type(const struct node *node, const struct type **out);

/** NULL and 0 stand for the empty string. */
static inline bool node_is_zero(const struct node *node)
{
	return node->is_constant && type_is_scalar(node->type) && !node->number;
}

static inline bool node_is_text(const struct node *node)
{
	return type_is_text(node->type) || node_is_zero(node);
}

static inline bool node_is_number(const struct node *node)
{
	return type_is_scalar(node->type) || node->type->kind == TYPE_ARRAY;
}

static inline bool node_has_string_operand(const struct node *node)
{
	return node->operands[0]->type->kind == TYPE_STRING ||
	       node->operands[1]->type->kind == TYPE_STRING;
}
