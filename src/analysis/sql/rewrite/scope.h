/*
 * A scope says what the names in one SELECT mean, as SQLite would resolve them, and turns its
 * expressions into formulas over its "main table". That is a table of the traces, which may be seen
 * through subqueries that only choose rows and work out columns, and may be joined to small tables.
 */
#pragma once

#include "analysis/sql/columns/formula.h"
#include "analysis/sql/rewrite/syntax.h"
#include "analysis/sql/virtual_tables.h"

/** The statement that is being rewritten. */
struct statement {
	sqlite3 *db;
	struct virtual_tables *tables;
	struct arena *arena; /* lasts until the statement has run */
	token_vector tokens;
	bool may_be_shadowed; /* the user may have made a table or a view */
};

struct scope {
	struct statement *statement;
	struct select *select;
	struct from_item *main;
	const struct sql_table *table;
	struct scope *inner; /* of the subquery that `main` is; or NULL */
	size_t inner_opener; /* the token of that subquery's parenthesis */
};

/** NULL if the SELECT has no such main table. */
struct scope *scope_new(struct statement *statement, struct select *select);

/** The table of the traces that an item of a FROM names, or NULL. */
const struct sql_table *find_trace_table(struct statement *statement, const struct from_item *item);

/** NO_COLUMN if it has none of that name, in any letter case. */
int find_column_called(const struct sql_table *table, const char *name);

/** Whether some token of the statement has this text. */
bool statement_mentions(const struct statement *statement, const char *text);

/** Whether one of these tokens is the name of a view. */
bool statement_names_view(const struct statement *statement, struct token_range range);

/** Whether SQLite accepts this on its own. */
bool can_prepare(sqlite3 *db, const char *sql);

enum meaning_kind {
	MEANS_UNKNOWN, /* it may be of an outer SELECT */
	MEANS_COLUMN,  /* of the main table */
	MEANS_INNER,   /* a result of the inner scope */
	MEANS_JOINED,  /* a column of a small table */
	MEANS_ALIAS,   /* a result of this scope */
};

struct meaning {
	enum meaning_kind kind;
	int column;
	struct node *result;
	const char *name; /* as it was declared, if it is of the main table or the inner scope */
};

struct meaning scope_resolve(const struct scope *scope, const struct node *name);

/** The result that a term of GROUP BY or ORDER BY stands for, or else the term. NULL if unsure. */
struct node *scope_resolve_term(const struct scope *scope, struct node *term, bool is_of_order);

enum content {
	HAS_NAME = 1 << 0,
	HAS_AGGREGATE = 1 << 1,
	HAS_WINDOW = 1 << 2,
	HAS_UNKNOWN = 1 << 3, /* a name, or a subquery that does not stand on its own */
};

/** What is in an expression. One with none of these is a constant. */
unsigned scope_contents(const struct scope *scope, const struct node *node);

/** The same for all of a SELECT's results, HAVING and ORDER BY. */
unsigned scope_output_contents(const struct scope *scope);

bool scope_is_aggregate(const struct scope *scope, const struct node *call);

/** NULL if no formula surely gives what SQLite would. */
const struct formula *scope_compile(const struct scope *scope, struct node *node);

/** Whether SQLite gives a compiled expression the affinity of its type, and not none. */
bool scope_has_affinity(const struct scope *scope, const struct node *node);

/** Whether it has a column's collation, which prevails over that of what it is compared with. */
bool scope_has_collation(const struct scope *scope, const struct node *node);

typedef VECTOR(struct node *) node_vector;

/** List the terms that AND joins in an expression, which may be NULL. */
void list_conjuncts(struct node *node, node_vector *out);

/** NULL unless it compiles to a condition. */
const struct formula *scope_compile_condition(const struct scope *scope, struct node *node);

/** Add the conditions of a scope's WHERE, and of its inner ones. False if one does not compile. */
bool scope_add_conditions(const struct scope *scope, formula_vector *out);
