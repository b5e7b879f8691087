#include "analysis/sql/rewrite/rewrite.h"

#include "analysis/sql/columns/top_rows.h"
#include "analysis/sql/rewrite/aggregates.h"
#include "analysis/sql/rewrite/derived_tables.h"
#include "analysis/sql/rewrite/overlaps.h"

/* Some steps take time by the square of this. */
#define MAX_TOKENS 5000
#define MAX_TOP_ROWS 100000

static bool take_count(const struct scope *scope, struct node *node, size_t *sum)
{
	const struct formula *count =
		scope_contents(scope, node) ? NULL : scope_compile(scope, node);
	if (!count || count->type != CELL_INTEGER || count->constant.integer < 0 ||
	    count->constant.integer > MAX_TOP_ROWS)
		return false;
	*sum += count->constant.integer;
	return true;
}

static struct top_request top_of_order(const struct scope *scope)
{
	const struct select *select = scope->select;
	struct top_request top = { 0 };
	if (!select->order || !select->limit || !take_count(scope, select->limit, &top.count) ||
	    (select->offset && !take_count(scope, select->offset, &top.count)) || !top.count)
		return top;
	struct node *ordered = scope_resolve_term(scope, select->order, true);
	top.key = ordered ? scope_compile(scope, ordered) : NULL;
	top.is_descending = select->order->is_descending;
	top.has_nulls_first = select->order->has_nulls_first;
	return top;
}

/* A lone min() or max() needs only the rows that have that value, as do the columns beside it. */
static struct top_request top_of_extreme(const struct scope *scope)
{
	const struct select *select = scope->select;
	struct node *call = NULL;
	foreach_linked(result, select->results) {
		unsigned contents = scope_contents(scope, result);
		if (contents & ~(HAS_NAME | HAS_AGGREGATE) || (call && contents & HAS_AGGREGATE))
			return (struct top_request){ 0 };
		call = contents & HAS_AGGREGATE ? result : call;
	}
	if (!call || select->groups || select->having || select->order || call->kind != NODE_CALL ||
	    !token_is_among(call->token, "min max") || call->argument_count != 1 || call->filter ||
	    !select->results->next)
		return (struct top_request){ 0 };
	return (struct top_request){ .key = scope_compile(scope, call->child),
				     .is_descending = token_is(call->token, "max"),
				     .count = 1 };
}

/* What SQLite, in planning the statement as it was written, said that it would read. */
static column_set columns_in_use(const struct scope *scope)
{
	column_set used = 0;
	vector_foreach(pushdown, &scope->statement->tables->pushdowns)
		used |= (*pushdown)->table == scope->table ? (*pushdown)->used : 0;
	return used;
}

/* A subquery may serve other SELECTs too, so this one gets a copy that reads the new table. */
static const char *write_main(const struct scope *scope, const char *table)
{
	struct statement *statement = scope->statement;
	if (scope->inner) {
		struct token *replaced = &statement->tokens.items[scope->inner->main->range.first];
		const struct token saved = *replaced;
		tokens_replace(&statement->tokens, scope->inner->main->range,
			       write_main(scope->inner, table));
		size_t opener = scope->inner_opener,
		       closer = statement->tokens.items[opener].closer;
		table = arena_printf(statement->arena, "(%s)",
				     tokens_write(statement->arena, &statement->tokens,
						  (struct token_range){ opener + 1, closer }));
		*replaced = saved;
	}
	return scope->main->alias
		       ? arena_printf(statement->arena, "%s AS %s", table,
				      quote_name(statement->arena, scope->main->alias->text))
		       : table;
}

/* The WHERE stays as it is, so SQLite tests the rows that are left. */
static struct error *narrow_rows(const struct scope *scope, struct top_request top)
{
	struct statement *statement = scope->statement;
	// Only sorting is sure to read all the rows. Events are not stored for it: they are quick
	// to sort.
	bool is_top = top.key && (top.key->type == CELL_INTEGER || top.key->type == CELL_REAL);
	enum source_need need =
		is_top && scope->table->facts ? SOURCE_IF_CACHEABLE : SOURCE_IF_STORED;
	if (scope->select->from->next ||
	    !source_is_likely(&statement->tables->traces, scope->table, need))
		return NULL;
	AUTO(derived_table_free) struct derived_table *table = NEW(struct derived_table);
	formula_vector *conditions = &table->request.conditions;
	is_top &= scope_add_conditions(scope, conditions);
	if (!is_top && !conditions->count)
		return NULL;
	column_set filtered = formulas_columns(conditions);
	TRY(derived_table_open_source(table, scope,
				      columns_in_use(scope) | filtered |
					      (is_top ? formula_columns(top.key) : 0),
				      filtered, is_top ? need : SOURCE_IF_STORED));
	if (!table->source)
		return NULL;
	if (is_top)
		TRY(top_rows_narrow(table->source, &top, statement->arena, conditions));
	table->table = *scope->table;
	const char *name = derived_table_register(TAKE(table), scope, is_top ? "top" : "part");
	tokens_replace(&statement->tokens, scope->main->range, write_main(scope, name));
	return NULL;
}

/* A table is not read for a part of the statement that SQLite drops, such as an unused WITH. */
static bool is_planned(const struct scope *scope)
{
	vector_foreach(pushdown, &scope->statement->tables->pushdowns)
		if ((*pushdown)->table == scope->table)
			return true;
	return false;
}

static struct error *rewrite_main(struct statement *statement, struct select *select,
				  bool *is_summed)
{
	const struct scope *scope = scope_new(statement, select);
	if (!scope || !is_planned(scope) ||
	    !source_is_likely(&statement->tables->traces, scope->table, SOURCE_IF_CACHEABLE))
		return NULL;
	unsigned contents = scope_output_contents(scope);
	bool is_grouped = select->groups || contents & HAS_AGGREGATE;
	if (!is_grouped && !select->is_distinct) {
		// A subquery that is not understood could have an aggregate of this SELECT's rows.
		return narrow_rows(scope, contents & ~HAS_NAME ? (struct top_request){ 0 }
							       : top_of_order(scope));
	}
	struct top_request top =
		select->from->next ? (struct top_request){ 0 } : top_of_extreme(scope);
	if (!top.key && (is_grouped || !(contents & HAS_WINDOW)))
		TRY(rewrite_aggregates(scope, is_summed));
	return *is_summed ? NULL : narrow_rows(scope, top);
}

/* With no time among their arguments, SQLite's date functions read the clock. */
static bool reads_clock(const token_vector *tokens, const struct token *token)
{
	if (token_is_among(token, "current_date current_time current_timestamp") ||
	    (token->kind == TOKEN_STRING && sqlite3_stricmp(token->text, "now") == 0))
		return true;
	if (!token_is_among(token, "date time datetime julianday unixepoch strftime") ||
	    !token_is(&token[1], "("))
		return false;
	size_t argument_tokens = &tokens->items[token[1].closer] - &token[2];
	return argument_tokens == token_is(token, "strftime");
}

/* A constant is worked out here and again by SQLite, so both must get the same value. */
static bool is_repeatable(const struct statement *statement)
{
	vector_foreach(token, &statement->tokens)
		if (reads_clock(&statement->tokens, token))
			return false;
	return !statement_mentions(statement, "random") &&
	       !statement_mentions(statement, "randomblob");
}

static void statement_fini(struct statement *statement)
{
	vector_fini(&statement->tokens);
}

struct error *rewrite_statement(struct virtual_tables *tables, const char *sql,
				bool may_be_shadowed, const char **out)
{
	*out = NULL;
	if (!tables->pushdowns.count || strstr(sql, PRIVATE_NAME))
		return NULL;
	AUTO_FINI(statement) statement = { tables->db, tables, tables->statement_arena,
					   .may_be_shadowed = may_be_shadowed };
	token_vector *tokens = &statement.tokens;
	tokens_split(statement.arena, sql, tokens);
	if (tokens->count > MAX_TOKENS ||
	    !token_is_among(tokens->items, "SELECT WITH VALUES EXPLAIN") ||
	    !is_repeatable(&statement))
		return NULL;
	bool has_overlaps = false;
	// From the end, so that a subquery in an expression is already fast when it is worked out.
	for (size_t i = tokens->count; i-- && !tables->traces.is_cancelled;) {
		struct select *select = token_is(&tokens->items[i], "SELECT")
						? select_parse(statement.arena, tokens, i)
						: NULL;
		bool is_summed = false;
		if (select)
			TRY(rewrite_main(&statement, select, &is_summed));
		has_overlaps |= select && !is_summed && rewrite_overlaps(&statement, select);
	}
	if (tables->derived.count || has_overlaps)
		*out = tokens_write(statement.arena, tokens,
				    (struct token_range){ 0, tokens->count });
	return NULL;
}
