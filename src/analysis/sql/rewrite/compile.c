/*
 * Turns expressions into formulas. A text is never compared with a number here, so affinity has no
 * effect. Constants are worked out by SQLite. Each function gives NULL if it is given a NULL.
 */
#include "analysis/sql/columns/source.h"
#include "analysis/sql/rewrite/scope.h"
#include "analysis/sql/sqlite_cells.h"

/* A formula can use a part twice, so its size as a tree must be bounded apart from the syntax. */
#define MAX_FORMULA_SIZE 200

#define MAKE(scope, ...) FORMULA((scope)->statement->arena, __VA_ARGS__)

/* A text passes if it does so with any of the operands, or, for an order, with the only one. */
struct text_test {
	enum node_kind kind;
	size_t count;
	const char **operands;
};

static bool is_constant(const struct formula *formula)
{
	return formula && formula->op == FORMULA_CONSTANT;
}

static bool has_type(const struct formula *formula, enum cell_type type)
{
	return formula && formula->type == type;
}

static bool is_number(const struct formula *formula)
{
	return has_type(formula, CELL_INTEGER) || has_type(formula, CELL_REAL);
}

static const struct formula *constant(const struct scope *scope, struct cell cell)
{
	return MAKE(scope, FORMULA_CONSTANT, cell.type, .constant = cell);
}

/* Only a literal is taken as a text, since a subquery could give one a numeric affinity. */
static const struct formula *evaluate(const struct scope *scope, const char *expression)
{
	const struct statement *statement = scope->statement;
	AUTO(sqlite3_finalize) sqlite3_stmt *query = NULL;
	if (sqlite3_prepare_v2(statement->db,
			       arena_printf(statement->arena, "SELECT %s", expression), -1, &query,
			       NULL) ||
	    sqlite3_step(query) != SQLITE_ROW)
		return NULL;
	struct cell cell = cell_of_column(query, 0);
	return cell_has_bytes(cell) ? NULL : constant(scope, cell);
}

static const struct formula *compile_constant(const struct scope *scope, const struct node *node)
{
	const struct statement *statement = scope->statement;
	if (node->kind == NODE_LITERAL && node->token->kind == TOKEN_STRING)
		return constant(scope, text_cell(node->token->text, strlen(node->token->text)));
	// A view may call random() or read the clock, unseen.
	if (statement_names_view(statement, node->range))
		return NULL;
	return evaluate(scope, tokens_write(statement->arena, &statement->tokens, node->range));
}

static const struct formula *to_real(const struct scope *scope, const struct formula *number,
				     enum formula_op op)
{
	if (!has_type(number, CELL_INTEGER))
		return has_type(number, CELL_REAL) ? number : NULL;
	return MAKE(scope, op, CELL_REAL, { number });
}

static const struct formula *in_range(const struct scope *scope, const struct formula *integer,
				      struct zone range)
{
	return has_type(integer, CELL_INTEGER)
		       ? MAKE(scope, FORMULA_IN_RANGE, CELL_INTEGER, { integer }, .range = range)
		       : NULL;
}

static const struct formula *negate(const struct scope *scope, const struct formula *truth)
{
	return in_range(scope, truth, (struct zone){ 0, 0 });
}

static const struct formula *is_null(const struct scope *scope, const struct formula *value)
{
	return value ? MAKE(scope, FORMULA_IS_NULL, CELL_INTEGER, { value }) : NULL;
}

static const struct formula *of_integers(const struct scope *scope, enum formula_op op,
					 const struct formula *a, const struct formula *b)
{
	return has_type(a, CELL_INTEGER) && has_type(b, CELL_INTEGER)
		       ? MAKE(scope, op, CELL_INTEGER, { a, b })
		       : NULL;
}

static const struct formula *of_numbers(const struct scope *scope, enum formula_op op,
					const struct formula *a, const struct formula *b)
{
	if (!is_number(a) || !is_number(b) || (a->type != CELL_REAL && b->type != CELL_REAL))
		return of_integers(scope, op, a, b);
	bool compares = op == FORMULA_LESS || op == FORMULA_EQUAL;
	enum formula_op conversion = compares ? FORMULA_TO_EXACT_REAL : FORMULA_TO_REAL;
	return MAKE(scope, op, compares ? CELL_INTEGER : CELL_REAL,
		    { to_real(scope, a, conversion), to_real(scope, b, conversion) });
}

static bool passes_test(void *context, const char *text)
{
	const struct text_test *test = context;
	for (size_t i = 0; i < test->count; i++) {
		const char *operand = test->operands[i];
		int order = test->kind == NODE_LIKE   ? sqlite3_strlike(operand, text, 0)
			    : test->kind == NODE_GLOB ? sqlite3_strglob(operand, text)
						      : strcmp(text, operand);
		if (!order)
			return test->kind != NODE_LESS && test->kind != NODE_GREATER;
		if (test->kind == NODE_LESS || test->kind == NODE_AT_MOST)
			return order < 0;
		if (test->kind == NODE_GREATER || test->kind == NODE_AT_LEAST)
			return order > 0;
	}
	return false;
}

static const struct formula *test_text(const struct scope *scope, const struct formula *text,
				       struct text_test test)
{
	struct arena *arena = scope->statement->arena;
	test.operands = arena_copy(arena, test.operands, test.count * sizeof(*test.operands));
	return MAKE(scope, FORMULA_ADMITS, CELL_INTEGER, { text }, .admits = passes_test,
		    .context = arena_copy(arena, &test, sizeof(test)));
}

static const struct comparison {
	int op;
	enum node_kind mirrored;
} comparisons[] = {
	[NODE_EQUAL] = { SQLITE_INDEX_CONSTRAINT_EQ, NODE_EQUAL },
	[NODE_LESS] = { SQLITE_INDEX_CONSTRAINT_LT, NODE_GREATER },
	[NODE_AT_MOST] = { SQLITE_INDEX_CONSTRAINT_LE, NODE_AT_LEAST },
	[NODE_GREATER] = { SQLITE_INDEX_CONSTRAINT_GT, NODE_LESS },
	[NODE_AT_LEAST] = { SQLITE_INDEX_CONSTRAINT_GE, NODE_AT_MOST },
};

static const struct formula *match_text(const struct scope *scope, enum node_kind kind,
					const struct formula *a, const struct formula *b)
{
	if (!a || !b || a->type != CELL_TEXT || b->type != CELL_TEXT || !is_constant(b))
		return NULL;
	// Pragmas can make LIKE mind letter case, and make texts compare as UTF-16.
	const struct formula *is_usual =
		evaluate(scope, kind == NODE_LIKE ? "'a' LIKE 'A'" : "CAST('a' AS BLOB) = x'61'");
	if (!is_usual || !is_usual->constant.integer)
		return NULL;
	return test_text(scope, a,
			 (struct text_test){ kind, 1, (const char *[]){ b->constant.text } });
}

static const struct formula *compare(const struct scope *scope, enum node_kind kind,
				     const struct formula *a, const struct formula *b)
{
	if (!a || !b)
		return NULL;
	if (is_constant(a) && !is_constant(b))
		return compare(scope, comparisons[kind].mirrored, b, a);
	if (!is_number(a) || !is_number(b))
		return match_text(scope, kind, a, b);
	if (a->type == CELL_INTEGER && is_constant(b))
		return in_range(scope, a, integers_that_compare(comparisons[kind].op, b->constant));
	if (kind == NODE_EQUAL)
		return of_numbers(scope, FORMULA_EQUAL, a, b);
	const struct formula *less = kind == NODE_LESS || kind == NODE_AT_LEAST
					     ? of_numbers(scope, FORMULA_LESS, a, b)
					     : of_numbers(scope, FORMULA_LESS, b, a);
	return kind == NODE_LESS || kind == NODE_GREATER ? less : negate(scope, less);
}

static const struct formula *compile_between(const struct scope *scope, struct node *value)
{
	const struct formula *tested = scope_compile(scope, value);
	const struct formula *low =
		compare(scope, NODE_AT_LEAST, tested, scope_compile(scope, value->next));
	const struct formula *high =
		compare(scope, NODE_AT_MOST, tested, scope_compile(scope, value->next->next));
	return of_integers(scope, FORMULA_AND, low, high);
}

static const struct formula *compile_in(const struct scope *scope, struct node *value)
{
	const struct formula *tested = scope_compile(scope, value), *any = NULL;
	AUTO_VECTOR string_vector texts = { 0 };
	foreach_linked(item, value->next) {
		const struct formula *member = scope_compile(scope, item);
		const struct formula *equal = compare(scope, NODE_EQUAL, tested, member);
		if (!equal || !is_constant(member))
			return NULL;
		if (member->type == CELL_TEXT)
			vector_push(&texts, member->constant.text);
		any = any ? of_integers(scope, FORMULA_OR, any, equal) : equal;
	}
	return texts.count ? test_text(scope, tested,
				       (struct text_test){ NODE_EQUAL, texts.count, texts.items })
			   : any;
}

static const struct formula *choose(const struct scope *scope, const struct formula *test,
				    const struct formula *yes, const struct formula *no)
{
	if (!has_type(test, CELL_INTEGER) || !yes || !no ||
	    (yes->type && no->type && yes->type != no->type))
		return NULL;
	return MAKE(scope, FORMULA_CHOOSE, yes->type ?: no->type, { test, yes, no });
}

/* `value` is what each test is compared with, if the CASE has one. */
static const struct formula *compile_branches(const struct scope *scope, struct node *value,
					      struct node *test)
{
	if (!test || !test->next)
		return test ? scope_compile(scope, test) : constant(scope, NULL_CELL);
	const struct formula *condition = scope_compile(scope, test);
	if (value)
		condition = compare(scope, NODE_EQUAL, scope_compile(scope, value), condition);
	return choose(scope, condition, scope_compile(scope, test->next),
		      compile_branches(scope, value, test->next->next));
}

static const struct formula *compile_call(const struct scope *scope, const struct node *call)
{
	if (call->argument_count == 3 && token_is(call->token, "iif"))
		return compile_branches(scope, NULL, call->child);
	if (call->argument_count != 2 || !token_is_among(call->token, "coalesce ifnull min max"))
		return NULL;
	const struct formula *a = scope_compile(scope, call->child);
	const struct formula *b = scope_compile(scope, call->child->next);
	if (token_is_among(call->token, "coalesce ifnull"))
		return choose(scope, is_null(scope, a), b, a);
	const struct formula *less = of_integers(scope, FORMULA_LESS, a, b);
	bool is_min = token_is(call->token, "min");
	return choose(scope, is_null(scope, less), constant(scope, NULL_CELL),
		      choose(scope, less, is_min ? a : b, is_min ? b : a));
}

static const struct formula *compile_cast(const struct scope *scope, const struct node *cast)
{
	const struct formula *value = scope_compile(scope, cast->child);
	if (token_is_among(cast->token, "REAL DOUBLE FLOAT"))
		return to_real(scope, value, FORMULA_TO_REAL);
	if (!is_number(value) || !token_is_among(cast->token, "INTEGER INT BIGINT"))
		return NULL;
	return value->type == CELL_REAL ? MAKE(scope, FORMULA_TO_INTEGER, CELL_INTEGER, { value })
					: value;
}

static const struct formula *compile_name(const struct scope *scope, const struct node *name)
{
	struct meaning meaning = scope_resolve(scope, name);
	if (meaning.kind == MEANS_COLUMN && column_suits_formulas(scope->table, meaning.column))
		return MAKE(scope, FORMULA_COLUMN, scope->table->columns[meaning.column].type,
			    .column = meaning.column);
	// A subquery may have an affinity that its formula does not show.
	if (!meaning.result || meaning.result->kind == NODE_SUBQUERY)
		return NULL;
	return scope_compile(meaning.kind == MEANS_INNER ? scope->inner : scope, meaning.result);
}

static const struct formula *compile_operator(const struct scope *scope, const struct node *node)
{
	static const enum formula_op ops[] = {
		[NODE_OR] = FORMULA_OR,
		[NODE_AND] = FORMULA_AND,
		[NODE_BIT_AND] = FORMULA_BIT_AND,
		[NODE_REMAINDER] = FORMULA_REMAINDER,
		[NODE_ADD] = FORMULA_ADD,
		[NODE_SUBTRACT] = FORMULA_SUBTRACT,
		[NODE_MULTIPLY] = FORMULA_MULTIPLY,
		[NODE_DIVIDE] = FORMULA_DIVIDE,
	};
	const struct formula *a = scope_compile(scope, node->child);
	const struct formula *b =
		a && node->child->next ? scope_compile(scope, node->child->next) : NULL;
	switch (node->kind) {
	case NODE_OR:
	case NODE_AND:
	case NODE_BIT_AND:
	case NODE_REMAINDER:
		return of_integers(scope, ops[node->kind], a, b);
	case NODE_ADD:
	case NODE_SUBTRACT:
	case NODE_MULTIPLY:
	case NODE_DIVIDE:
		return of_numbers(scope, ops[node->kind], a, b);
	case NODE_NEGATE:
		return of_numbers(scope, FORMULA_SUBTRACT, constant(scope, integer_cell(0)), a);
	case NODE_PLUS:
		return a;
	case NODE_NOT:
		return negate(scope, a);
	case NODE_IS_NULL:
		return is_null(scope, a);
	case NODE_LIKE:
	case NODE_GLOB:
		return match_text(scope, node->kind, a, b);
	default:
		return compare(scope, node->kind, a, b);
	}
}

static const struct formula *compile_node(const struct scope *scope, const struct node *node)
{
	switch (node->kind) {
	case NODE_OTHER:
	case NODE_IS:
		return NULL;
	case NODE_NAME:
		return compile_name(scope, node);
	case NODE_CALL:
		return compile_call(scope, node);
	case NODE_CAST:
		return compile_cast(scope, node);
	case NODE_BETWEEN:
		return compile_between(scope, node->child);
	case NODE_IN:
		return compile_in(scope, node->child);
	case NODE_CASE:
		return compile_branches(scope, NULL, node->child);
	case NODE_CASE_OF_VALUE:
		return compile_branches(scope, node->child, node->child->next);
	default:
		return compile_operator(scope, node);
	}
}

static bool fits(const struct formula *formula, size_t *room)
{
	if (!(*room)--)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(formula->operands) && formula->operands[i]; i++)
		if (!fits(formula->operands[i], room))
			return false;
	return true;
}

const struct formula *scope_compile(const struct scope *scope, struct node *node)
{
	if (node->is_compiled)
		return node->formula;
	node->is_compiled = true;
	unsigned contents = scope_contents(scope, node);
	if (contents != HAS_NAME)
		return node->formula = contents ? NULL : compile_constant(scope, node);
	const struct formula *formula = compile_node(scope, node);
	formula = node->is_negated ? negate(scope, formula) : formula;
	return node->formula =
		       formula && fits(formula, &(size_t){ MAX_FORMULA_SIZE }) ? formula : NULL;
}
