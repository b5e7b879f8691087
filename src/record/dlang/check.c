/* Checks clauses and their statements, and lays out their records. See check.h. */
#include "record/dlang/check.h"

/* Each pass can type the variables that are assigned from those which the pass before typed. */
#define INFERENCE_PASSES 16
#define SLOTS_LIMIT (8 << 10)

static bool is_only_printable(const struct type *type)
{
	return type->kind == TYPE_STACK || type->kind == TYPE_SYMBOL;
}

/* `ustack();` is short for `trace(ustack());`. */
static struct error *trace_implicitly(struct checker *checker, struct node *node)
{
	struct arena *arena = checker->script->arena;
	struct node *value = arena_copy(arena, node, sizeof(*node));
	*node = (struct node){ NODE_CALL, value->position, .text = "trace",
			       .operands = arena_copy(arena, &value, sizeof(value)), .count = 1 };
	return check_expression(checker, node);
}

/*
 * Scripts choose between actions by a constant, and DTrace never looks at the other one, which may
 * use the same aggregation with other keys.
 */
static void drop_dead_branch(struct checker *checker, struct node *node)
{
	while (node->kind == NODE_CHOICE && node->op == '?') {
		struct node *condition = node->operands[0];
		AUTO(error_free)
		struct error *err =
			check_constant(&(struct checker){ .script = checker->script }, condition);
		if (err)
			return;
		*node = *node->operands[condition->number ? 1 : 2];
	}
}

/* Its value is not used, so the branches of a ?: may be actions. */
static struct error *check_statement(struct checker *checker, struct node *node)
{
	drop_dead_branch(checker, node);
	bool is_choice = node->kind == NODE_CHOICE;
	if (!is_choice && node->kind != NODE_BLOCK &&
	    !(node->kind == NODE_BINARY && node->op == ',')) {
		TRY(check_expression(checker, node));
		return is_only_printable(node->type) ? trace_implicitly(checker, node) : NULL;
	}
	node->type = &type_void;
	for (uint32_t i = 0; i < node->count; i++) {
		struct error *err = is_choice && i == 0
					    ? check_condition(checker, node->operands[0])
					    : check_statement(checker, node->operands[i]);
		if (err && !checker->is_inferring)
			return err;
		auto_error_free(&err);
	}
	return NULL;
}

static struct error *lay_out_record(struct clause *clause)
{
	uint32_t offset = sizeof(struct firing_header) + RECORD_STEP(clause->actions.count);
	vector_foreach(action, &clause->actions) {
		for (uint32_t i = 0; i < (*action)->slot_count; i++) {
			(*action)->slots[i].offset = offset;
			offset += sizeof(uint64_t);
		}
	}
	clause->slots_end = offset;
	if (offset > SLOTS_LIMIT)
		return error_at(clause->body->position, E_LIMIT,
				"this clause records over %zu values; split it",
				SLOTS_LIMIT / sizeof(uint64_t));
	return NULL;
}

static struct error *check_clause(struct checker *checker, struct clause *clause)
{
	checker->clause = clause;
	clause->actions.count = 0;
	struct error *err = clause->predicate ? check_condition(checker, clause->predicate) : NULL;
	return error_first(err, check_statement(checker, clause->body)) ?: lay_out_record(clause);
}

static size_t inference_progress(const struct checker *checker)
{
	return checker->script->variable_count + checker->script->aggregations.count +
	       checker->widening_count;
}

struct error *check_script(struct script *script)
{
	struct checker checker = { .script = script, .is_inferring = true };
	size_t known = SIZE_MAX;
	for (int pass = 0; pass < INFERENCE_PASSES && known != inference_progress(&checker);
	     pass++) {
		known = inference_progress(&checker);
		vector_foreach(clause, &script->clauses) {
			struct error *err = check_clause(&checker, *clause);
			auto_error_free(&err);
		}
	}
	checker.is_inferring = false;
	vector_foreach(clause, &script->clauses)
		TRY(check_clause(&checker, *clause));
	return NULL;
}
