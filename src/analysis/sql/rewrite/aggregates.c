#include "analysis/sql/rewrite/aggregates.h"

#include "analysis/sql/rewrite/derived_tables.h"
#include "analysis/sql/rewrite/merging.h"

#define MAX_MEASURES 32
/* Later versions make up for rounding as they add reals. */
#define PLAIN_SUMS_BEFORE_VERSION 3042000

struct replacement {
	struct token_range range;
	const char *text;
};

struct plan {
	const struct scope *scope;
	struct arena *arena;
	struct derived_table *table;
	struct summary_request *request;	 /* the table's */
	const char *key_names[MAX_SUMMARY_KEYS]; /* set for those that USING names */
	VECTOR(struct replacement) replacements;
	node_vector groups; /* what the terms of GROUP BY stand for */
	bool has_failed, has_extreme, has_bare_joined_column, has_sum_of_reals;
	column_set filtered; /* the columns in conditions */
};

/* A "bare" column is one that a group takes from some one of its rows. */
enum place {
	IN_ROW,
	IN_GROUP,
};

static void plan_fini(struct plan *plan)
{
	vector_fini(&plan->replacements);
	vector_fini(&plan->groups);
	auto_derived_table_free(&plan->table);
}

static void replace(struct plan *plan, struct token_range range, const char *text)
{
	vector_push(&plan->replacements, (struct replacement){ range, text });
}

/* Write some tokens with the plan's replacements, which are not yet the statement's. */
static const char *write_planned(const struct plan *plan, struct token_range range)
{
	token_vector *tokens = &plan->scope->statement->tokens;
	size_t size = (range.end - range.first) * sizeof(struct token);
	AUTO_FREE struct token *saved = memcpy(xmalloc(size), tokens->items + range.first, size);
	vector_foreach(replacement, &plan->replacements)
		if (replacement->range.first >= range.first && replacement->range.end <= range.end)
			tokens_replace(tokens, replacement->range, replacement->text);
	const char *text = tokens_write(plan->arena, tokens, range);
	memcpy(tokens->items + range.first, saved, size);
	return text;
}

static const char *key_name(const struct plan *plan, size_t key)
{
	return plan->key_names[key] ?: arena_printf(plan->arena, PRIVATE_NAME "key %zu", key);
}

static const char *part_name(const struct plan *plan, size_t measure, enum measure_part part)
{
	return arena_printf(plan->arena, PRIVATE_NAME "measure %zu.%d", measure, part);
}

#define ROW_COUNT_NAME PRIVATE_NAME "rows"

static size_t add_key(struct plan *plan, const struct formula *formula)
{
	formula_vector *keys = &plan->request->keys;
	for (size_t i = 0; i < keys->count; i++)
		if (formulas_are_same(keys->items[i], formula))
			return i;
	plan->has_failed |= keys->count == MAX_SUMMARY_KEYS;
	if (keys->count < MAX_SUMMARY_KEYS)
		vector_push(keys, formula);
	return keys->count - 1;
}

/* Gives the quoted name of the column that has this part. */
static const char *add_measure(struct plan *plan, const struct formula *value,
			       enum measure_part part, bool is_summed_as_real)
{
	size_t index = 0;
	__auto_type measures = &plan->request->measures;
	while (index < measures->count && !formulas_are_same(measures->items[index].value, value))
		index++;
	struct measure *measure = vector_slot(measures, index);
	measure->value = value;
	measure->parts |= 1U << part;
	measure->is_summed_as_real |= is_summed_as_real;
	plan->has_sum_of_reals |= part == MEASURE_SUM && value->type == CELL_REAL;
	plan->has_failed |= index >= MAX_MEASURES;
	return quote_name(plan->arena, part_name(plan, index, part));
}

static void plan_node(struct plan *plan, struct node *node, enum place place);

static void plan_list(struct plan *plan, struct node *first, enum place place)
{
	foreach_linked(node, first)
		plan_node(plan, node, place);
}

static const char *merge_count(struct plan *plan, struct node *argument,
			       const struct formula *value)
{
	const char *count = "\"" ROW_COUNT_NAME "\"";
	if (value) {
		count = add_measure(plan, value, MEASURE_COUNT, false);
	} else if (argument) {
		plan_node(plan, argument, IN_ROW);
		count = arena_printf(plan->arena, "((%s) IS NOT NULL) * %s",
				     write_planned(plan, argument->range), count);
	}
	return arena_printf(plan->arena, "\"" MERGED_COUNT "\"(%s)", count);
}

static const char *merge_percentile(struct plan *plan, const struct node *call,
				    const struct formula *value)
{
	struct node *argument = call->child->next;
	const struct formula *percent = argument ? scope_compile(plan->scope, argument) : NULL;
	if (argument &&
	    (!percent || percent->op != FORMULA_CONSTANT || scope_contents(plan->scope, argument)))
		return NULL;
	struct cell cell = percent ? percent->constant : integer_cell(50);
	double number = cell.type == CELL_REAL ? cell.real : (double)cell.integer;
	if (!cell.type || cell_has_bytes(cell) || number < 0 || number > 100)
		return NULL;
	return arena_printf(plan->arena, "\"" MERGED_PERCENTILE "\"(%s, %s, %d)",
			    add_measure(plan, value, MEASURE_VALUES, false),
			    argument ? write_planned(plan, argument->range) : "50",
			    value->type == CELL_REAL);
}

/* What gives the same from the partial rows as this does from numbers; or NULL. */
static const char *merge_numbers(struct plan *plan, const struct node *call,
				 const struct formula *value)
{
	const struct token *name = call->token;
	if (token_is_among(name, "percentile median"))
		return merge_percentile(plan, call, value);
	if (token_is(name, "avg"))
		return arena_printf(plan->arena, "\"" MERGED_AVERAGE "\"(%s, %s)",
				    add_measure(plan, value, MEASURE_SUM, true),
				    add_measure(plan, value, MEASURE_COUNT, false));
	if (!token_is_among(name, "sum total min max"))
		return NULL;
	enum measure_part part = token_is(name, "min")	 ? MEASURE_LEAST
				 : token_is(name, "max") ? MEASURE_MOST
							 : MEASURE_SUM;
	return arena_printf(plan->arena, "%s(%s)", name->text,
			    add_measure(plan, value, part, token_is(name, "total")));
}

static void plan_aggregate(struct plan *plan, struct node *call)
{
	const struct formula *value = call->child ? scope_compile(plan->scope, call->child) : NULL;
	bool is_number = value && (value->type == CELL_INTEGER || value->type == CELL_REAL);
	bool is_extreme = token_is_among(call->token, "min max");
	plan->has_extreme |= is_extreme;
	plan_list(plan, call->filter, IN_ROW);
	// These take no notice of how often a value comes.
	if (call->is_distinct || (is_extreme && !is_number)) {
		plan_list(plan, call->child, IN_ROW);
		return;
	}
	const char *merged = token_is(call->token, "count") ? merge_count(plan, call->child, value)
			     : is_number		    ? merge_numbers(plan, call, value)
							    : NULL;
	plan->has_failed |= !merged;
	replace(plan, call->call, merged ?: "");
}

static bool is_group_term(const struct plan *plan, const struct node *node)
{
	const struct token *tokens = plan->scope->statement->tokens.items;
	size_t count = node->range.end - node->range.first;
	vector_foreach(term, &plan->groups) {
		bool is_same = (*term)->range.end - (*term)->range.first == count;
		for (size_t i = 0; is_same && i < count; i++) {
			const struct token *a = &tokens[node->range.first + i];
			const struct token *b = &tokens[(*term)->range.first + i];
			is_same = a->kind == b->kind && strcmp(a->text, b->text) == 0;
		}
		if (is_same)
			return true;
	}
	return false;
}

/*
 * A key is a column, but must compare as the expression that it stands for did. A unary plus takes
 * its affinity away, and a function its collation too.
 */
static const char *write_key(const struct plan *plan, size_t key, const struct node *node)
{
	const char *name = quote_name(plan->arena, key_name(plan, key));
	if (scope_has_affinity(plan->scope, node))
		return arena_printf(plan->arena, "(%s)", name);
	return scope_has_collation(plan->scope, node)
		       ? arena_printf(plan->arena, "(+%s)", name)
		       : arena_printf(plan->arena, "ifnull(%s, NULL)", name);
}

static void plan_node(struct plan *plan, struct node *node, enum place place)
{
	const struct scope *scope = plan->scope;
	unsigned contents = scope_contents(scope, node);
	plan->has_failed |= node->is_star || contents & HAS_UNKNOWN;
	if (!contents || plan->has_failed)
		return;
	place = is_group_term(plan, node) ? IN_ROW : place;
	const struct formula *formula = scope_compile(scope, node);
	if (formula) {
		size_t key = add_key(plan, formula);
		plan->request->decided_keys |= (unsigned)(place == IN_GROUP) << key;
		replace(plan, node->range, write_key(plan, key, node));
	} else if (node->kind == NODE_NAME) {
		enum meaning_kind kind = scope_resolve(scope, node).kind;
		plan->has_failed |= kind != MEANS_ALIAS && kind != MEANS_JOINED;
		plan->has_bare_joined_column |= kind == MEANS_JOINED && place == IN_GROUP;
	} else if (scope_is_aggregate(scope, node)) {
		plan_aggregate(plan, node);
	} else {
		plan_list(plan, node->child, place);
		plan_list(plan, node->filter, place);
		plan_list(plan, node->window_terms, place);
	}
}

/* The keys that USING compares must keep their names, so they come before all others. */
static void plan_joins(struct plan *plan)
{
	const struct scope *scope = plan->scope;
	foreach_linked(item, scope->select->from) {
		foreach_linked(name, item->using) {
			if (scope_resolve(scope, name).kind == MEANS_JOINED)
				continue;
			const struct formula *formula = scope_compile(scope, name);
			plan->has_failed |=
				!formula || scope_resolve(scope, name).kind != MEANS_COLUMN;
			if (!plan->has_failed)
				plan->key_names[add_key(plan, formula)] = name->token->text;
		}
	}
	foreach_linked(item, scope->select->from)
		plan_list(plan, item->on, IN_ROW);
}

static void plan_where(struct plan *plan)
{
	const struct scope *scope = plan->scope;
	formula_vector *conditions = &plan->request->conditions;
	plan->has_failed |= scope->inner && !scope_add_conditions(scope->inner, conditions);
	AUTO_VECTOR node_vector conjuncts = { 0 };
	list_conjuncts(scope->select->where, &conjuncts);
	vector_foreach(conjunct, &conjuncts) {
		const struct formula *condition = scope_compile_condition(scope, *conjunct);
		if (condition) {
			vector_push(conditions, condition);
			replace(plan, (*conjunct)->range, "1");
		} else {
			plan_node(plan, *conjunct, IN_ROW);
		}
	}
	plan->filtered = formulas_columns(conditions) | formulas_columns(&plan->request->keys);
}

static void plan_groups(struct plan *plan)
{
	foreach_linked(term, plan->scope->select->groups) {
		struct node *grouped = scope_resolve_term(plan->scope, term, false);
		plan->has_failed |= !grouped;
		if (!grouped)
			return;
		vector_push(&plan->groups, grouped);
		const struct formula *formula = scope_contents(plan->scope, grouped)
							? scope_compile(plan->scope, grouped)
							: NULL;
		if (formula)
			plan->request->deciding_keys |= 1U << add_key(plan, formula);
		if (grouped == term)
			plan_node(plan, term, IN_ROW);
	}
}

/* A result with no alias is given the name that it had, which must not hide another's alias. */
static void plan_result(struct plan *plan, struct node *result)
{
	const struct scope *scope = plan->scope;
	size_t replaced = plan->replacements.count;
	plan_node(plan, result, IN_GROUP);
	if (result->alias || plan->has_failed || plan->replacements.count == replaced)
		return;
	const struct token *tokens = scope->statement->tokens.items;
	const char *start = tokens[result->range.first].start;
	const char *name = result->kind == NODE_NAME
				   ? scope_resolve(scope, result).name
				   : arena_strndup(plan->arena, start,
						   tokens[result->range.end - 1].end - start);
	foreach_linked(other, scope->select->results)
		plan->has_failed |= other->alias && sqlite3_stricmp(other->alias->text, name) == 0;
	replace(plan, result->range,
		arena_printf(plan->arena, "%s AS %s", write_planned(plan, result->range),
			     quote_name(plan->arena, name)));
}

/*
 * SQLite matches a term of a compound's ORDER BY with the results of each SELECT in turn. They keep
 * their places and names when they are rewritten, but not their expressions.
 */
static bool matches_as_before(const struct select *select, const struct node *term)
{
	if (term->kind != NODE_NAME || term->qualifier)
		return term->kind == NODE_LITERAL;
	foreach_linked(result, select->results)
		if (result->kind == NODE_NAME && result->alias &&
		    sqlite3_stricmp(result->token->text, term->token->text) == 0 &&
		    sqlite3_stricmp(result->alias->text, term->token->text) != 0)
			return false;
	return true;
}

static void plan_select(struct plan *plan)
{
	const struct select *select = plan->scope->select;
	foreach_linked(term, select->compound_order)
		plan->has_failed |= !matches_as_before(select, term);
	plan_joins(plan);
	plan_where(plan);
	plan_groups(plan);
	foreach_linked(result, select->results)
		plan_result(plan, result);
	plan_list(plan, select->having, IN_GROUP);
	foreach_linked(term, select->order) {
		struct node *ordered = scope_resolve_term(plan->scope, term, true);
		plan->has_failed |= !ordered;
		if (ordered == term)
			plan_node(plan, term, IN_GROUP);
	}

	struct summary_request *request = plan->request;
	// With no GROUP BY and no rows a bare column is null, but an expression on it may not be.
	plan->has_failed |= request->decided_keys && !select->groups &&
			    scope_output_contents(plan->scope) & HAS_AGGREGATE;
	// A bare column is from a group's first row, which a summary keeps first. But with min() or
	// max() it is from the row that has that value, so it must be the same in all of the group.
	request->decided_keys = plan->has_extreme ? request->decided_keys : 0;
	plan->has_failed |= plan->has_extreme && plan->has_bare_joined_column;
	// A sum of reals depends on their order, so each group must be one partial row.
	bool merges_rows =
		request->deciding_keys != (1U << request->keys.count) - 1 || select->from->next;
	plan->has_failed |=
		plan->has_sum_of_reals &&
		(merges_rows || sqlite3_libversion_number() >= PLAIN_SUMS_BEFORE_VERSION);
}

/* Leaves `most_uses` 0 if that cannot be known. */
static struct error *count_uses(const struct plan *plan)
{
	const struct scope *scope = plan->scope;
	uint64_t uses = 1;
	foreach_linked(item, scope->select->from) {
		if (item == scope->main)
			continue;
		AUTO(source_close) struct source *joined = NULL;
		TRY(source_open(&scope->statement->tables->traces,
				find_trace_table(scope->statement, item), 0, SOURCE_ALWAYS,
				&joined));
		if (!joined ||
		    __builtin_mul_overflow(uses, MAX(joined->stored->row_count, 1), &uses))
			return NULL;
	}
	plan->request->most_uses = uses;
	return NULL;
}

static void describe_summary(const struct plan *plan)
{
	const struct summary_request *request = plan->request;
	size_t count = summary_column(request->keys.count, request->measures.count, 0);
	struct column *columns = ARENA_ARRAY(plan->arena, struct column, count);
	columns[0].name = ROW_COUNT_NAME;
	for (size_t i = 0; i < request->keys.count; i++)
		columns[1 + i] = (struct column){ .name = key_name(plan, i),
						  .type = request->keys.items[i]->type };
	for (size_t i = 0; i < request->measures.count; i++)
		for (enum measure_part part = 0; part < MEASURE_PARTS; part++)
			columns[summary_column(request->keys.count, i, part)].name =
				part_name(plan, i, part);
	plan->table->table = (struct sql_table){ .columns = columns,
						 .column_count = count,
						 .time_column = NO_COLUMN,
						 .name_column = NO_COLUMN,
						 .is_summary = true };
}

struct error *rewrite_aggregates(const struct scope *scope, bool *is_rewritten)
{
	struct statement *statement = scope->statement;
	const struct select *select = scope->select;
	AUTO_FINI(plan) plan = { .scope = scope,
				 .arena = statement->arena,
				 .table = NEW(struct derived_table) };
	struct summary_request *request = plan.request = &plan.table->request;
	plan_select(&plan);
	if (plan.has_failed)
		return NULL;

	column_set columns =
		formulas_columns(&request->conditions) | formulas_columns(&request->keys);
	vector_foreach(measure, &request->measures)
		columns |= formula_columns(measure->value);
	bool may_end_early =
		select->limit && !select->groups && !select->order && select->is_distinct;
	// Merely to count events is quicker than to store them.
	bool is_store_slower = may_end_early || (!columns && !scope->table->facts);
	TRY(derived_table_open_source(plan.table, scope, columns, plan.filtered,
				      is_store_slower ? SOURCE_IF_STORED : SOURCE_IF_CACHEABLE));
	if (plan.table->source)
		TRY(count_uses(&plan));
	if (!request->most_uses)
		return NULL;
	request->source = plan.table->source;
	request->values = &statement->tables->summed_values;
	TRY(summary_make(request, &statement->tables->summary_bytes_left, &plan.table->summary));
	if (!plan.table->summary)
		return NULL;

	describe_summary(&plan);
	vector_foreach(replacement, &plan.replacements)
		tokens_replace(&statement->tokens, replacement->range, replacement->text);
	tokens_replace(&statement->tokens, scope->main->range,
		       derived_table_register(TAKE(plan.table), scope, "summary"));
	*is_rewritten = true;
	return NULL;
}
