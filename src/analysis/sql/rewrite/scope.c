#include "analysis/sql/rewrite/scope.h"

#include "analysis/sql/sqlite_cells.h"

#define MAX_INNER_SCOPES 4

static bool names_match(const char *a, const char *b)
{
	return sqlite3_stricmp(a, b) == 0;
}

bool can_prepare(sqlite3 *db, const char *sql)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	return sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK;
}

bool statement_mentions(const struct statement *statement, const char *text)
{
	vector_foreach(token, &statement->tokens)
		if (names_match(token->text, text))
			return true;
	return false;
}

/* If a token names a table of a WITH, give the parenthesis that opens its SELECT; otherwise 0. */
static size_t body_of_definition(const token_vector *tokens, size_t name)
{
	const struct token *all = tokens->items;
	if (!name || all[name].kind == TOKEN_END ||
	    !token_is_among(&all[name - 1], "WITH RECURSIVE ,"))
		return 0;
	size_t at = token_is(&all[name + 1], "(") ? all[name + 1].closer : name;
	if (all[at].kind == TOKEN_END || !token_is(&all[++at], "AS"))
		return 0;
	for (at++; token_is_among(&all[at], "NOT MATERIALIZED");)
		at++;
	return token_is(&all[at], "(") ? at : 0;
}

/* Count the tables of any WITH that have this name, and give the last one's token. */
static size_t count_definitions(const token_vector *tokens, const char *name, size_t *last)
{
	size_t count = 0;
	for (size_t i = 0; i < tokens->count; i++) {
		if (names_match(tokens->items[i].text, name) && body_of_definition(tokens, i)) {
			*last = i;
			count++;
		}
	}
	return count;
}

/* Whether some tokens name a table of a WITH that is outside them, and is not before `from`. */
static bool names_definition(const token_vector *tokens, struct token_range range, size_t from)
{
	for (size_t i = from; i < tokens->count; i++) {
		if ((i >= range.first && i < range.end) || !body_of_definition(tokens, i))
			continue;
		for (size_t j = range.first; j < range.end; j++)
			if (names_match(tokens->items[j].text, tokens->items[i].text))
				return true;
	}
	return false;
}

/* Whether the user may have made a table of this name, whose type matches a GLOB pattern. */
static bool is_users_own(const struct statement *statement, const char *name, const char *type)
{
	if (!statement->may_be_shadowed)
		return false;
	AUTO(sqlite3_finalize) sqlite3_stmt *search = NULL;
	return sqlite3_prepare_v2(statement->db,
				  "SELECT 1 FROM pragma_table_list "
				  "WHERE name = ? COLLATE NOCASE AND type GLOB ?",
				  -1, &search, NULL) ||
	       sqlite3_bind_text(search, 1, name, -1, SQLITE_STATIC) ||
	       sqlite3_bind_text(search, 2, type, -1, SQLITE_STATIC) ||
	       sqlite3_step(search) != SQLITE_DONE;
}

bool statement_names_view(const struct statement *statement, struct token_range range)
{
	for (size_t i = range.first; i < range.end; i++)
		if (is_users_own(statement, statement->tokens.items[i].text, "view"))
			return true;
	return false;
}

const struct sql_table *find_trace_table(struct statement *statement, const struct from_item *item)
{
	if (!item->name || count_definitions(&statement->tokens, item->name->text, &(size_t){ 0 }))
		return NULL;
	vector_foreach(each, &statement->tables->tables.all) {
		const struct sql_table *table = *each;
		if (names_match(table->name, item->name->text))
			return table->columns && !is_users_own(statement, table->name, "*") ? table
											    : NULL;
	}
	return NULL;
}

int find_column_called(const struct sql_table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (names_match(table->columns[i].name, name))
			return (int)i;
	return NO_COLUMN;
}

/* The parenthesis that opens the SELECT which an item stands for, or 0. */
static size_t find_subquery(const token_vector *tokens, const struct from_item *item)
{
	if (!item->name)
		return item->range.first;
	size_t name;
	if (count_definitions(tokens, item->name->text, &name) != 1 || name > item->range.first ||
	    !token_is(&tokens->items[name + 1], "AS"))
		return 0;
	size_t around = tokens->items[name].opener, body = body_of_definition(tokens, name);
	bool is_in_reach = tokens->items[body].closer < item->range.first &&
			   (!around || tokens->items[around - 1].closer > item->range.first);
	// The body may be copied to where it is used, and a later WITH could hide its tables there.
	const struct token_range inside = { body, tokens->items[body].closer };
	return is_in_reach && !names_definition(tokens, inside, body) ? body : 0;
}

static bool is_small(const struct sql_table *table)
{
	return table && table->facts && table->time_column == NO_COLUMN;
}

static struct from_item *find_main(struct statement *statement, struct from_item *from)
{
	struct from_item *main = from->next ? NULL : from;
	bool keeps_order = false;
	foreach_linked(item, from) {
		keeps_order |= item->keeps_order;
		if (!from->next || is_small(find_trace_table(statement, item)))
			continue;
		if (main)
			return NULL;
		main = item;
	}
	return keeps_order && main != from ? NULL : main;
}

static struct scope *new_scope(struct statement *statement, struct select *select, size_t depth)
{
	struct scope *scope = ARENA_NEW(statement->arena, struct scope);
	*scope = (struct scope){ statement, select, .main = find_main(statement, select->from) };
	if (!scope->main)
		return NULL;
	scope->table = find_trace_table(statement, scope->main);
	if (scope->table)
		return scope;
	size_t opener = scope->inner_opener = find_subquery(&statement->tokens, scope->main);
	struct select *inner =
		opener && depth < MAX_INNER_SCOPES
			? select_parse(statement->arena, &statement->tokens, opener + 1)
			: NULL;
	if (!inner || inner->from->next || inner->is_distinct || inner->is_in_compound ||
	    inner->groups || inner->having || inner->order || inner->limit ||
	    !(scope->inner = new_scope(statement, inner, depth + 1)) ||
	    scope_output_contents(scope->inner) & ~HAS_NAME)
		return NULL;
	scope->table = scope->inner->table;
	return scope;
}

struct scope *scope_new(struct statement *statement, struct select *select)
{
	return new_scope(statement, select, 0);
}

/* Look a name up in what the scope's main item offers. */
static struct meaning resolve_in_main(const struct scope *scope, const char *name, bool is_by_star)
{
	if (!scope->inner) {
		int column = find_column_called(scope->table, name);
		if (column == NO_COLUMN || (is_by_star && scope->table->columns[column].is_hidden))
			return (struct meaning){ .kind = MEANS_UNKNOWN };
		return (struct meaning){ MEANS_COLUMN, column,
					 .name = scope->table->columns[column].name };
	}
	// SQLite renames a subquery's column that has either of these names.
	if (names_match(name, "true") || names_match(name, "false"))
		return (struct meaning){ .kind = MEANS_INNER };
	const struct token *tokens = scope->statement->tokens.items;
	foreach_linked(result, scope->inner->select->results) {
		if (result->is_star) {
			struct meaning found = resolve_in_main(scope->inner, name, true);
			if (found.kind == MEANS_COLUMN)
				return found;
			if (found.kind)
				return (struct meaning){ .kind = MEANS_INNER };
			continue;
		}
		// SQLite names any other expression by its text, which only a quoted name can
		// match.
		const struct token *own = result->alias
						  ?: result->kind == NODE_NAME ? result->token
									       : NULL;
		const char *start = tokens[result->range.first].start;
		if (own && names_match(own->text, name))
			return (struct meaning){ MEANS_INNER, .result = result, .name = own->text };
		if (!own && sqlite3_strnicmp(start, name,
					     (int)(tokens[result->range.end - 1].end - start)) == 0)
			return (struct meaning){ .kind = MEANS_INNER };
	}
	return (struct meaning){ .kind = MEANS_UNKNOWN };
}

static struct node *find_alias(const struct scope *scope, const struct node *name)
{
	foreach_linked(result, scope->select->results)
		if (!name->qualifier && result->alias &&
		    names_match(result->alias->text, name->token->text))
			return result;
	return NULL;
}

static bool is_called(const struct from_item *item, const struct token *qualifier)
{
	return !qualifier || (item->alias && names_match(item->alias->text, qualifier->text));
}

struct meaning scope_resolve(const struct scope *scope, const struct node *name)
{
	const char *text = name->token->text;
	struct meaning found = resolve_in_main(scope, text, false);
	if (found.kind && is_called(scope->main, name->qualifier))
		return found.kind == MEANS_INNER && !found.result
			       ? (struct meaning){ .kind = MEANS_UNKNOWN }
			       : found;
	foreach_linked(item, scope->select->from)
		if (item != scope->main && is_called(item, name->qualifier) &&
		    find_column_called(find_trace_table(scope->statement, item), text) != NO_COLUMN)
			return (struct meaning){ .kind = MEANS_JOINED };
	// A row's id hides an alias, and the results, which come before FROM, see no aliases.
	bool is_row_id = names_match(text, "rowid") || names_match(text, "oid") ||
			 names_match(text, "_rowid_");
	struct node *result = is_row_id || name->range.first < scope->select->from->range.first
				      ? NULL
				      : find_alias(scope, name);
	return (struct meaning){ result ? MEANS_ALIAS : MEANS_UNKNOWN, .result = result };
}

struct node *scope_resolve_term(const struct scope *scope, struct node *term, bool is_of_order)
{
	struct node *aliased = NULL;
	if (term->kind == NODE_NAME &&
	    (is_of_order || scope_resolve(scope, term).kind == MEANS_ALIAS))
		aliased = find_alias(scope, term);
	if (!aliased && scope_contents(scope, term))
		return term;
	bool is_number = term->kind == NODE_LITERAL && term->token->kind == TOKEN_NUMBER &&
			 !term->token->text[strspn(term->token->text, "0123456789")];
	unsigned long place = is_number ? strtoul(term->token->text, NULL, 10) : 0;
	foreach_linked(result, scope->select->results) {
		if (result->is_star &&
		    (!aliased || resolve_in_main(scope, term->token->text, true).kind))
			return NULL;
		if (result == aliased || (place && !--place))
			return result;
		if (!aliased && !place)
			return NULL;
	}
	return NULL;
}

/* SQLite knows which functions are aggregates, and refuses them in a WHERE. */
bool scope_is_aggregate(const struct scope *scope, const struct node *call)
{
	if (call->kind != NODE_CALL || call->is_windowed)
		return false;
	AUTO_TEXT struct text sql = { 0 };
	text_printf(&sql, "SELECT 1 WHERE %s(",
		    quote_name(scope->statement->arena, call->token->text));
	for (size_t i = 0; i < call->argument_count; i++)
		text_printf(&sql, "%s0.5", i ? "," : "");
	text_printf(&sql, ")");
	return !can_prepare(scope->statement->db, sql.bytes);
}

/* On its own, the name of a WITH's table would mean nothing, or something else. */
static bool stands_alone(const struct scope *scope, struct token_range range)
{
	const struct statement *statement = scope->statement;
	const token_vector *tokens = &statement->tokens;
	if (names_definition(tokens, range, 0))
		return false;
	return can_prepare(statement->db,
			   arena_printf(statement->arena, "SELECT %s",
					tokens_write(statement->arena, tokens, range)));
}

static unsigned list_contents(const struct scope *scope, const struct node *first)
{
	unsigned contents = 0;
	foreach_linked(node, first)
		contents |= scope_contents(scope, node);
	return contents;
}

static unsigned find_contents(const struct scope *scope, const struct node *node)
{
	if (node->kind == NODE_SUBQUERY)
		return stands_alone(scope, node->range) ? 0 : HAS_UNKNOWN;
	if (node->kind == NODE_NAME) {
		struct meaning meaning = scope_resolve(scope, node);
		return meaning.kind == MEANS_ALIAS
			       ? HAS_NAME | scope_contents(scope, meaning.result)
		       : meaning.kind ? HAS_NAME
				      : HAS_UNKNOWN;
	}
	return (node->is_star ? HAS_NAME : 0) | (node->is_windowed ? HAS_WINDOW : 0) |
	       (scope_is_aggregate(scope, node) ? HAS_AGGREGATE : 0) |
	       list_contents(scope, node->child) | list_contents(scope, node->filter) |
	       list_contents(scope, node->window_terms);
}

unsigned scope_contents(const struct scope *scope, const struct node *node)
{
	struct node *noted = (struct node *)node;
	if (!node->has_contents)
		noted->contents = find_contents(scope, node);
	noted->has_contents = true;
	return node->contents;
}

unsigned scope_output_contents(const struct scope *scope)
{
	const struct select *select = scope->select;
	return list_contents(scope, select->results) | list_contents(scope, select->having) |
	       list_contents(scope, select->order);
}

bool scope_has_affinity(const struct scope *scope, const struct node *node)
{
	if (node->kind != NODE_NAME)
		return node->kind == NODE_CAST;
	struct meaning meaning = scope_resolve(scope, node);
	return !meaning.result ||
	       scope_has_affinity(meaning.kind == MEANS_INNER ? scope->inner : scope,
				  meaning.result);
}

bool scope_has_collation(const struct scope *scope, const struct node *node)
{
	if (node->kind == NODE_PLUS || node->kind == NODE_CAST)
		return scope_has_collation(scope, node->child);
	if (node->kind != NODE_NAME)
		return false;
	struct meaning meaning = scope_resolve(scope, node);
	return meaning.kind != MEANS_ALIAS || scope_has_collation(scope, meaning.result);
}

void list_conjuncts(struct node *node, node_vector *out)
{
	if (node && node->kind == NODE_AND)
		foreach_linked(child, node->child)
			list_conjuncts(child, out);
	else if (node)
		vector_push(out, node);
}

const struct formula *scope_compile_condition(const struct scope *scope, struct node *node)
{
	const struct formula *formula = scope_compile(scope, node);
	return formula && formula->type == CELL_INTEGER ? formula : NULL;
}

bool scope_add_conditions(const struct scope *scope, formula_vector *out)
{
	bool has_all = !scope->inner || scope_add_conditions(scope->inner, out);
	AUTO_VECTOR node_vector conjuncts = { 0 };
	list_conjuncts(scope->select->where, &conjuncts);
	vector_foreach(conjunct, &conjuncts) {
		const struct formula *condition = scope_compile_condition(scope, *conjunct);
		if (condition)
			vector_push(out, condition);
		has_all &= condition != NULL;
	}
	return has_all;
}
