/* The actions on whole aggregations, which the reader carries out. */
#include "record/dlang/builtins/builtin.h"

static void end_epoch(struct action *action)
{
	action->slots[action->slot_count++] = (struct slot){ .type = &type_uint };
}

static struct error *check_change(struct checker *checker, struct node *node)
{
	struct action *action = action_new(checker, node, node->builtin->detail, 2);
	action->aggregations = &node->operands[0]->aggregation;
	action->aggregation_count = 1;
	if (node->count > 1)
		TRY(action_add_slot(action, node->operands[1], false));
	end_epoch(action);
	return NULL;
}

static bool have_same_keys(const struct tuple *a, const struct tuple *b)
{
	for (uint32_t i = 0; i < MIN(a->count, b->count); i++)
		if (a->types[i] != b->types[i] &&
		    !(type_is_scalar(a->types[i]) && type_is_scalar(b->types[i])))
			return false;
	return a->count == b->count;
}

/* A format may leave out the last keys. */
static struct error *check_row_format(const struct node *text, const struct action *action)
{
	const struct aggregation *first = action->aggregations[0];
	uint32_t key = 0, value_count = 0;
	for (const struct conversion *next = action->format.conversions; next->letter; next++) {
		if (next->width == WIDTH_GIVEN || next->precision == WIDTH_GIVEN)
			return error_at(text->position, E_FORMAT,
					"printa() takes no * for a width");
		if (!next->is_aggregate && key == first->keys.count)
			return error_at(
				text->position, E_FORMAT,
				"the format has more conversions than %s has keys; its value takes %%@d",
				first->name);
		value_count += next->is_aggregate;
		TRY(check_conversion(text, next,
				     next->is_aggregate ? &type_long : first->keys.types[key++]));
	}
	if (action->aggregation_count > 1 && value_count > action->aggregation_count)
		return error_at(text->position, E_FORMAT,
				"the format has more %%@ than there are aggregations");
	return NULL;
}

static struct error *check_printa(struct checker *checker, struct node *node)
{
	struct action *action = action_new(checker, node, ACTION_PRINTA, 1);
	bool has_format = node->count && node->operands[0]->kind != NODE_AGGREGATION;
	if (node->count == has_format)
		return error_at(node->position, E_ARGUMENTS, "printa() needs an aggregation");
	if (node->count > KEY_LIMIT)
		return error_at(node->position, E_LIMIT, "printa() takes at most %d arguments",
				KEY_LIMIT);
	action->aggregations =
		ARENA_ARRAY(checker->script->arena, struct aggregation *, node->count);
	for (uint32_t i = has_format; i < node->count; i++) {
		struct node *operand = node->operands[i];
		TRY(check_aggregation_name(checker, operand));
		action->aggregations[action->aggregation_count++] = operand->aggregation;
		if (!have_same_keys(&action->aggregations[0]->keys, &operand->aggregation->keys))
			return error_at(operand->position, E_TYPE,
					"%s does not have the same keys as %s", operand->text,
					action->aggregations[0]->name);
	}
	end_epoch(action);
	if (!has_format)
		return NULL;
	TRY(check_value(checker, node->operands[0]));
	TRY(check_format(checker, node->operands[0], &action->format));
	return check_row_format(node->operands[0], action);
}

const struct builtin aggregation_functions[] = {
	{ "printa", "*", &type_void, generate_action, .check = check_printa },
	{ "clear", "@", &type_void, generate_action, check_change, .detail = ACTION_CLEAR },
	{ "trunc", "@|n", &type_void, generate_action, check_change, .detail = ACTION_TRUNC },
	{ "normalize", "@n", &type_void, generate_action, check_change,
	  .detail = ACTION_NORMALIZE },
	{ "denormalize", "@", &type_void, generate_action, check_change,
	  .detail = ACTION_DENORMALIZE },
	{ 0 },
};
