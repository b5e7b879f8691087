#include "analysis/sql/rewrite/syntax.h"

/* These bound all that walks the tree. */
#define MAX_NODES 600
#define MAX_DEPTH 60

/* How tightly SQLite's operators bind. */
enum level {
	LEVEL_OR = 1,
	LEVEL_AND,
	LEVEL_NOT,
	LEVEL_EQUALITY,
	LEVEL_ORDER,
	LEVEL_BITS,
	LEVEL_SUM,
	LEVEL_PRODUCT,
	LEVEL_CONCATENATION,
	LEVEL_PREFIX,
};

static const struct binary_operator {
	const char *texts;
	enum level level;
	enum node_kind kind;
} binary_operators[] = {
	{ "OR", LEVEL_OR, NODE_OR },
	{ "AND", LEVEL_AND, NODE_AND },
	{ "= == != <>", LEVEL_EQUALITY, NODE_EQUAL },
	{ "IS", LEVEL_EQUALITY, NODE_IS },
	{ "BETWEEN", LEVEL_EQUALITY, NODE_BETWEEN },
	{ "IN", LEVEL_EQUALITY, NODE_IN },
	{ "LIKE", LEVEL_EQUALITY, NODE_LIKE },
	{ "GLOB", LEVEL_EQUALITY, NODE_GLOB },
	{ "ISNULL NOTNULL NULL", LEVEL_EQUALITY, NODE_IS_NULL },
	{ "<", LEVEL_ORDER, NODE_LESS },
	{ "<=", LEVEL_ORDER, NODE_AT_MOST },
	{ ">", LEVEL_ORDER, NODE_GREATER },
	{ ">=", LEVEL_ORDER, NODE_AT_LEAST },
	{ "&", LEVEL_BITS, NODE_BIT_AND },
	{ "| << >>", LEVEL_BITS, NODE_OTHER },
	{ "+", LEVEL_SUM, NODE_ADD },
	{ "-", LEVEL_SUM, NODE_SUBTRACT },
	{ "*", LEVEL_PRODUCT, NODE_MULTIPLY },
	{ "/", LEVEL_PRODUCT, NODE_DIVIDE },
	{ "%", LEVEL_PRODUCT, NODE_REMAINDER },
	{ "|| -> ->>", LEVEL_CONCATENATION, NODE_OTHER },
};

/* The words that can follow a result or a table, and are not its alias. */
#define NOT_ALIASES                                                                                \
	"FROM WHERE GROUP HAVING WINDOW ORDER LIMIT UNION EXCEPT INTERSECT JOIN INNER CROSS LEFT " \
	"RIGHT FULL NATURAL OUTER ON USING INDEXED NOT COLLATE ESCAPE MATCH REGEXP"

/* After a failure it stays at the last token, so every loop ends, and it still makes nodes. */
struct parser {
	struct arena *arena;
	const token_vector *tokens;
	size_t at, node_count, depth;
	bool has_failed;
};

static void fail(struct parser *parser)
{
	parser->has_failed = true;
	parser->at = parser->tokens->count - 1;
}

static const struct token *peek(const struct parser *parser, size_t ahead)
{
	return &parser->tokens->items[MIN(parser->at + ahead, parser->tokens->count - 1)];
}

static const struct token *take(struct parser *parser)
{
	const struct token *token = peek(parser, 0);
	if (token->kind == TOKEN_END)
		fail(parser);
	else
		parser->at++;
	return token;
}

static bool accept(struct parser *parser, const char *texts)
{
	bool is_there = token_is_among(peek(parser, 0), texts);
	parser->at += is_there;
	return is_there;
}

static void expect(struct parser *parser, const char *text)
{
	if (!accept(parser, text))
		fail(parser);
}

static bool is_name(const struct token *token)
{
	return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED_NAME;
}

static const struct token *take_name(struct parser *parser)
{
	if (!is_name(peek(parser, 0)))
		fail(parser);
	return take(parser);
}

static struct node *new_node(struct parser *parser, enum node_kind kind)
{
	if (++parser->node_count > MAX_NODES)
		fail(parser);
	struct node *node = ARENA_NEW(parser->arena, struct node);
	node->kind = kind;
	node->range.first = parser->at;
	return node;
}

static bool is_at_subquery(const struct parser *parser)
{
	return token_is(peek(parser, 0), "(") &&
	       token_is_among(peek(parser, 1), "SELECT WITH VALUES");
}

static void skip_parentheses(struct parser *parser)
{
	parser->at = peek(parser, 0)->closer;
	expect(parser, ")");
}

static struct node *parse_level(struct parser *parser, enum level level);

static struct node *parse_expression(struct parser *parser)
{
	return parse_level(parser, LEVEL_OR);
}

static struct node *parse_list(struct parser *parser, struct node *(*parse_item)(struct parser *))
{
	struct node *first = NULL, **link = &first;
	do {
		*link = parse_item(parser);
		link = &(*link)->next;
	} while (accept(parser, ","));
	return first;
}

static struct node *parse_ordering(struct parser *parser)
{
	struct node *term = parse_expression(parser);
	term->is_descending = !accept(parser, "ASC") && accept(parser, "DESC");
	term->has_nulls_first =
		accept(parser, "NULLS") ? token_is(take(parser), "FIRST") : !term->is_descending;
	return term;
}

/* A frame has only constants, so it is stepped over. */
static void parse_window(struct parser *parser, struct node *call)
{
	call->is_windowed = true;
	size_t closer = peek(parser, 0)->closer;
	expect(parser, "(");
	struct node **link = &call->window_terms;
	while (accept(parser, "PARTITION ORDER")) {
		expect(parser, "BY");
		for (*link = parse_list(parser, parse_ordering); *link;)
			link = &(*link)->next;
	}
	if (accept(parser, "ROWS RANGE GROUPS"))
		parser->at = closer;
	expect(parser, ")");
}

static void parse_call(struct parser *parser, struct node *call)
{
	call->kind = NODE_CALL;
	if (call->token->kind != TOKEN_WORD)
		fail(parser);
	call->is_distinct = !accept(parser, "ALL") && accept(parser, "DISTINCT");
	if (!accept(parser, "*") && !token_is(peek(parser, 0), ")"))
		call->child = parse_list(parser, parse_expression);
	foreach_linked(argument, call->child)
		call->argument_count++;
	expect(parser, ")");
	call->call = (struct token_range){ call->range.first, parser->at };
	if (accept(parser, "FILTER")) {
		expect(parser, "(");
		expect(parser, "WHERE");
		call->filter = parse_expression(parser);
		expect(parser, ")");
	}
	if (accept(parser, "OVER"))
		parse_window(parser, call);
}

static void parse_case(struct parser *parser, struct node *node)
{
	struct node **link = &node->child;
	node->kind = token_is(peek(parser, 0), "WHEN") ? NODE_CASE : NODE_CASE_OF_VALUE;
	if (node->kind == NODE_CASE_OF_VALUE)
		link = &(*link = parse_expression(parser))->next;
	do {
		expect(parser, "WHEN");
		link = &(*link = parse_expression(parser))->next;
		expect(parser, "THEN");
		link = &(*link = parse_expression(parser))->next;
	} while (token_is(peek(parser, 0), "WHEN"));
	if (accept(parser, "ELSE"))
		*link = parse_expression(parser);
	expect(parser, "END");
}

static void parse_cast(struct parser *parser, struct node *node)
{
	node->kind = NODE_CAST;
	expect(parser, "(");
	node->child = parse_expression(parser);
	expect(parser, "AS");
	node->token = take_name(parser);
	expect(parser, ")");
}

static void parse_name_or_call(struct parser *parser, struct node *node)
{
	node->kind = NODE_NAME;
	node->token = take_name(parser);
	if (accept(parser, ".")) {
		node->qualifier = node->token;
		node->token = take_name(parser);
	} else if (accept(parser, "(")) {
		parse_call(parser, node);
	}
}

static struct node *parse_operand(struct parser *parser)
{
	size_t first = parser->at;
	const struct token *token = peek(parser, 0);
	struct node *node = new_node(parser, NODE_LITERAL);
	if (accept(parser, "EXISTS") || is_at_subquery(parser)) {
		node->kind = NODE_SUBQUERY;
		if (is_at_subquery(parser))
			skip_parentheses(parser);
		else
			fail(parser);
	} else if (accept(parser, "(")) {
		node = parse_expression(parser);
		expect(parser, ")");
	} else if (accept(parser, "NOT")) {
		node->kind = NODE_NOT;
		node->child = parse_level(parser, LEVEL_NOT);
	} else if (accept(parser, "- + ~")) {
		node->kind = *token->text == '-'   ? NODE_NEGATE
			     : *token->text == '+' ? NODE_PLUS
						   : NODE_OTHER;
		node->child = parse_level(parser, LEVEL_PREFIX);
	} else if (accept(parser, "CASE")) {
		parse_case(parser, node);
	} else if (accept(parser, "CAST")) {
		parse_cast(parser, node);
	} else if (token->kind == TOKEN_STRING || token->kind == TOKEN_NUMBER ||
		   token_is(token, "NULL")) {
		node->token = take(parser);
	} else {
		parse_name_or_call(parser, node);
	}
	node->range = (struct token_range){ first, parser->at };
	return node;
}

static void parse_right_side(struct parser *parser, struct node *node, enum level level)
{
	struct node **link = &node->child->next;
	if (node->kind == NODE_IN && is_at_subquery(parser)) {
		*link = parse_operand(parser);
		// Of all its rows, where an operand would be only the first.
		node->kind = NODE_OTHER;
	} else if (node->kind == NODE_IN) {
		expect(parser, "(");
		*link = parse_list(parser, parse_expression);
		expect(parser, ")");
		// Versions of SQLite differ on whether IN ((SELECT ...)) is of all its rows.
		if ((*link)->kind == NODE_SUBQUERY && !(*link)->next)
			node->kind = NODE_OTHER;
	} else if (node->kind == NODE_BETWEEN) {
		*link = parse_level(parser, LEVEL_NOT);
		expect(parser, "AND");
		(*link)->next = parse_level(parser, level + 1);
	} else if (node->kind != NODE_IS_NULL) {
		node->is_negated |= node->kind == NODE_IS && accept(parser, "NOT");
		*link = parse_level(parser, level + 1);
	}
	if (node->kind == NODE_IS && (*link)->kind == NODE_LITERAL &&
	    token_is((*link)->token, "NULL")) {
		node->kind = NODE_IS_NULL;
		*link = NULL;
	}
}

static const struct binary_operator *find_operator(const struct token *token)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_operators); i++)
		if (token_is_among(token, binary_operators[i].texts))
			return &binary_operators[i];
	return NULL;
}

static struct node *parse_level(struct parser *parser, enum level level)
{
	if (++parser->depth > MAX_DEPTH)
		fail(parser);
	struct node *left = parse_operand(parser);
	for (;;) {
		bool has_not = token_is(peek(parser, 0), "NOT");
		const struct token *sign = peek(parser, has_not);
		const struct binary_operator *found = find_operator(sign);
		if (!found || found->level < level)
			break;
		parser->at += has_not + 1;
		struct node *node = new_node(parser, found->kind);
		node->child = left;
		node->is_negated = has_not || token_is_among(sign, "!= <> NOTNULL");
		parse_right_side(parser, node, found->level);
		node->range = (struct token_range){ left->range.first, parser->at };
		left = node;
	}
	parser->depth--;
	return left;
}

static const struct token *parse_alias(struct parser *parser)
{
	const struct token *token = peek(parser, 0);
	bool is_bare = (is_name(token) || token->kind == TOKEN_STRING) &&
		       !token_is_among(token, NOT_ALIASES);
	return accept(parser, "AS") || is_bare ? take(parser) : NULL;
}

static struct node *parse_result(struct parser *parser)
{
	if (token_is(peek(parser, 1), ".") && token_is(peek(parser, 2), "*"))
		parser->at += 2;
	if (accept(parser, "*")) {
		struct node *star = new_node(parser, NODE_OTHER);
		star->is_star = true;
		return star;
	}
	struct node *result = parse_expression(parser);
	result->alias = parse_alias(parser);
	result->item = (struct token_range){ result->range.first, parser->at };
	return result;
}

static struct node *parse_column_name(struct parser *parser)
{
	struct node *name = new_node(parser, NODE_NAME);
	name->token = take_name(parser);
	return name;
}

static struct from_item *parse_from_item(struct parser *parser)
{
	struct from_item *item = ARENA_NEW(parser->arena, struct from_item);
	item->range.first = parser->at;
	if (is_at_subquery(parser))
		skip_parentheses(parser);
	else
		item->name = take_name(parser);
	item->alias = parse_alias(parser) ?: item->name;
	item->range.end = parser->at;
	if (accept(parser, "ON")) {
		item->on = parse_expression(parser);
	} else if (accept(parser, "USING")) {
		expect(parser, "(");
		item->using = parse_list(parser, parse_column_name);
		expect(parser, ")");
	}
	return item;
}

static struct from_item *parse_from(struct parser *parser)
{
	struct from_item *first = parse_from_item(parser);
	for (struct from_item *last = first;; last = last->next) {
		bool keeps_order = accept(parser, "LEFT CROSS");
		if (accept(parser, "INNER OUTER") || keeps_order)
			expect(parser, "JOIN");
		else if (!accept(parser, ", JOIN"))
			return first;
		last->next = parse_from_item(parser);
		last->next->keeps_order = keeps_order;
	}
}

static void parse_order_and_limit(struct parser *parser, struct select *select)
{
	if (accept(parser, "ORDER")) {
		expect(parser, "BY");
		select->order = parse_list(parser, parse_ordering);
	}
	if (!accept(parser, "LIMIT"))
		return;
	select->limit = parse_expression(parser);
	if (accept(parser, "OFFSET")) {
		select->offset = parse_expression(parser);
	} else if (accept(parser, ",")) {
		select->offset = select->limit;
		select->limit = parse_expression(parser);
	}
}

static bool is_at_end(const struct parser *parser)
{
	return peek(parser, 0)->kind == TOKEN_END || token_is_among(peek(parser, 0), ") ;");
}

/* Step over the later SELECTs of a compound, to the ORDER BY and LIMIT that they all share. */
static void parse_rest_of_compound(struct parser *parser, struct select *select)
{
	if (token_is_among(peek(parser, 0), "UNION EXCEPT INTERSECT")) {
		while (!is_at_end(parser) && !token_is_among(peek(parser, 0), "ORDER LIMIT")) {
			if (token_is(peek(parser, 0), "("))
				skip_parentheses(parser);
			else
				take(parser);
		}
	}
	struct select whole = { 0 };
	parse_order_and_limit(parser, &whole);
	select->compound_order = whole.order;
}

struct select *select_parse(struct arena *arena, const token_vector *tokens, size_t first)
{
	struct parser *parser = &(struct parser){ arena, tokens, .at = first };
	struct select *select = ARENA_NEW(arena, struct select);
	expect(parser, "SELECT");
	select->is_distinct = !accept(parser, "ALL") && accept(parser, "DISTINCT");
	select->results = parse_list(parser, parse_result);
	expect(parser, "FROM");
	select->from = parse_from(parser);
	if (accept(parser, "WHERE"))
		select->where = parse_expression(parser);
	if (accept(parser, "GROUP")) {
		expect(parser, "BY");
		select->groups = parse_list(parser, parse_expression);
	}
	if (accept(parser, "HAVING"))
		select->having = parse_expression(parser);
	select->is_in_compound =
		token_is_among(peek(parser, 0), "UNION EXCEPT INTERSECT") ||
		(first && token_is_among(&tokens->items[first - 1], "UNION ALL EXCEPT INTERSECT"));
	if (select->is_in_compound)
		parse_rest_of_compound(parser, select);
	else
		parse_order_and_limit(parser, select);
	return is_at_end(parser) && !parser->has_failed ? select : NULL;
}
