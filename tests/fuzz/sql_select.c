/* Any text must split into tokens that give it back, and each part of a SELECT must lie in them. */
#include "analysis/sql/rewrite/syntax.h"

#include <assert.h>

static void check_nodes(struct arena *arena, const token_vector *tokens, const struct node *first,
			struct token_range around)
{
	foreach_linked(node, first) {
		if (node->is_star)
			continue;
		assert(around.first <= node->range.first && node->range.first < node->range.end &&
		       node->range.end <= around.end);
		assert(*tokens_write(arena, tokens, node->range));
		check_nodes(arena, tokens, node->child, node->range);
		check_nodes(arena, tokens, node->filter, node->range);
		check_nodes(arena, tokens, node->window_terms, node->range);
	}
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR token_vector tokens = { 0 };
	tokens_split(arena, arena_strndup(arena, size ? data : "", size), &tokens);
	const struct token_range all = { 0, tokens.count };
	assert(strcmp(tokens_write(arena, &tokens, all), tokens.items->start) == 0);
	for (size_t i = 0; i < tokens.count; i++) {
		const struct token *token = &tokens.items[i];
		assert(!token_is(token, "(") ||
		       (token->closer > i && token->closer < tokens.count));
		const struct select *select = select_parse(arena, &tokens, i);
		if (!select)
			continue;
		const struct node *lists[] = { select->results, select->where, select->groups,
					       select->having,	select->order, select->limit,
					       select->offset };
		for (size_t j = 0; j < ARRAY_SIZE(lists); j++)
			check_nodes(arena, &tokens, lists[j], all);
		foreach_linked(item, select->from)
			check_nodes(arena, &tokens, item->on, all);
	}
	return 0;
}
