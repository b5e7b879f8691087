#include "analysis/sql/rewrite/overlaps.h"

static bool is_column(const struct node *node, const struct from_item *item, const char *name,
		      bool is_only_item)
{
	return node->kind == NODE_NAME && sqlite3_stricmp(node->token->text, name) == 0 &&
	       (node->qualifier ? sqlite3_stricmp(node->qualifier->text, item->alias->text) == 0
				: is_only_item);
}

/* The item whose rows end at this expression, or NULL. */
static const struct from_item *find_ending(struct statement *statement, const struct select *select,
					   const struct node *sum)
{
	if (sum->kind != NODE_ADD)
		return NULL;
	foreach_linked(item, select->from) {
		const struct sql_table *table = find_trace_table(statement, item);
		if (!table || !table->duration_column)
			continue;
		const char *time = table->columns[table->time_column].name;
		const char *duration = table->columns[table->duration_column].name;
		const struct node *a = sum->child, *b = a->next;
		bool is_only = !select->from->next;
		if ((is_column(a, item, time, is_only) && is_column(b, item, duration, is_only)) ||
		    (is_column(b, item, time, is_only) && is_column(a, item, duration, is_only)))
			return item;
	}
	return NULL;
}

static bool is_cheap(const struct node *node)
{
	if (node->kind == NODE_ADD || node->kind == NODE_SUBTRACT)
		return is_cheap(node->child) && is_cheap(node->child->next);
	return node->kind == NODE_NAME || node->kind == NODE_LITERAL;
}

/* How a text compares with a sum depends on its affinity, so only a number gives a bound. */
static const char *write_bound(struct statement *statement, const struct from_item *item,
			       const char *test, const struct node *other, const char *no_bound)
{
	if (!item || !is_cheap(other))
		return "";
	const char *bound = tokens_write(statement->arena, &statement->tokens, other->range);
	return arena_printf(statement->arena, " AND %s.%s iif(+(%s) <= 9e999, %s, %s)",
			    quote_name(statement->arena, item->alias->text), test, bound, bound,
			    no_bound);
}

static bool add_bounds(struct statement *statement, const struct select *select,
		       const struct node *condition)
{
	const struct node *first = condition->child, *low = NULL, *high = NULL;
	if (condition->kind == NODE_LESS || condition->kind == NODE_AT_MOST)
		low = first, high = first->next;
	else if (condition->kind == NODE_GREATER || condition->kind == NODE_AT_LEAST)
		low = first->next, high = first;
	else if (condition->kind == NODE_BETWEEN && !condition->is_negated)
		low = first, high = first->next->next;
	if (!low)
		return false;
	const char *of_end = write_bound(statement, find_ending(statement, select, high),
					 "\"" END_COLUMN "\" >=", low, "-9e999");
	const char *of_start =
		write_bound(statement, find_ending(statement, select, low), "ts <=", high, "9e999");
	if (!*of_end && !*of_start)
		return false;
	tokens_replace(
		&statement->tokens, condition->range,
		arena_printf(statement->arena, "(%s%s%s)",
			     tokens_write(statement->arena, &statement->tokens, condition->range),
			     of_end, of_start));
	return true;
}

bool rewrite_overlaps(struct statement *statement, const struct select *select)
{
	AUTO_VECTOR node_vector conjuncts = { 0 };
	list_conjuncts(select->where, &conjuncts);
	foreach_linked(item, select->from)
		list_conjuncts(item->on, &conjuncts);
	bool has_added = false;
	vector_foreach(conjunct, &conjuncts)
		has_added |= add_bounds(statement, select, *conjunct);
	return has_added;
}
