/* Builds actions: each has the values that a clause records for the reader to act on. */
#include "record/dlang/builtins/builtin.h"

struct action *action_new(struct checker *checker, struct node *node, enum action_kind kind,
			  uint32_t slot_limit)
{
	struct arena *arena = checker->script->arena;
	struct action *action = node->action ?: ARENA_NEW(arena, struct action);
	*action = (struct action){
		.kind = kind,
		.index = checker->clause->actions.count,
		.slots = action->slots ?: ARENA_ARRAY(arena, struct slot, slot_limit + 1),
	};
	vector_push(&checker->clause->actions, action);
	return node->action = action;
}

struct error *action_add_slot(struct action *action, const struct node *node, bool as_text)
{
	const struct type *type = as_text && type_is_text(node->type) ? &type_string : node->type;
	if (type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT || type->kind == TYPE_VIEW)
		return error_at(node->position, E_UNSUPPORTED,
				"printing a whole %s is not supported; print its parts",
				type->name);
	action->slots[action->slot_count++] = (struct slot){ .type = type, .node = node };
	return NULL;
}

static void generate_slot(struct generator *generator, const struct slot *slot)
{
	struct place place = place_plus(IN_WORKSPACE(record), slot->offset);
	uint32_t top = generator->top;
	if (slot->type->kind == TYPE_STACK) {
		generate_stack(generator, slot->type, place);
	} else if (slot->type->kind == TYPE_STRING) {
		struct operand text = string_operand(generator, slot->node);
		CALL_OR_FAULT(generator, "record_string", ADDRESS_OF(place), text);
	} else {
		if (slot->node)
			generate_number(generator, slot->node);
		else
			CALL(generator, "end_epoch", THE_WORKSPACE);
		emit_store(generator->code, place, R0, sizeof(uint64_t));
	}
	generator->top = top;
}

void generate_action(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	const struct action *action = node->action;
	for (uint32_t i = 0; i < action->slot_count; i++)
		generate_slot(generator, &action->slots[i]);
	emit_store_number(
		generator->code,
		place_plus(IN_WORKSPACE(record), sizeof(struct firing_header) + action->index),
		true, 1);
}
