/* The actions printf(), trace(), system() and exit(). */
#include "record/dlang/builtins/builtin.h"

#include <string.h>

struct error *check_destructive(struct checker *checker, struct node *node)
{
	if (checker->script->options.destructive)
		return NULL;
	return error_at(node->position, E_DESTRUCTIVE,
			"%s() is destructive: allow it with -w or #pragma D option destructive",
			node->text);
}

struct error *check_format(struct checker *checker, const struct node *text, struct format *out)
{
	if (!text->is_constant || text->type->kind != TYPE_STRING)
		return error_at(text->position, E_FORMAT, "a format must be a constant string");
	AUTO(error_free) struct error *err = format_parse(checker->script->arena, text->text, out);
	if (err)
		return error_at(text->position, E_FORMAT, "%s", err->message);
	for (const struct conversion *next = out->conversions; next->letter; next++)
		checker->script->names_user_code |= next->letter == 'A';
	return NULL;
}

struct error *check_conversion(const struct node *at, const struct conversion *conversion,
			       const struct type *type)
{
	char letter = conversion->letter;
	bool fits = letter == 'k'	   ? type->kind == TYPE_STACK
		    : strchr("sS", letter) ? type->kind == TYPE_STRING || type->kind == TYPE_SYMBOL
					   : type_is_scalar(type) || (strchr("aA", letter) &&
								      type->kind == TYPE_SYMBOL);
	if (fits)
		return NULL;
	return error_at(at->position, E_FORMAT, "%%%c cannot print a value of type %s%s", letter,
			type->name,
			letter == 's' && type_is_scalar(type)
				? "; copyinstr() reads a string from the process"
				: "");
}

/* `conversion` is NULL for the width or precision of one. */
static struct error *take_argument(struct checker *checker, struct node *node,
				   const struct conversion *conversion)
{
	struct action *action = node->action;
	if (action->slot_count + 1 == node->count)
		return error_at(node->position, E_FORMAT,
				"the format needs more than the %u value%s given",
				action->slot_count, action->slot_count == 1 ? "" : "s");
	struct node *argument = node->operands[action->slot_count + 1];
	TRY(conversion ? check_value(checker, argument) : check_number(checker, argument));
	TRY(action_add_slot(action, argument, conversion && strchr("sS", conversion->letter)));
	return conversion ? check_conversion(argument, conversion,
					     action->slots[action->slot_count - 1].type)
			  : NULL;
}

static struct error *check_printf(struct checker *checker, struct node *node)
{
	struct action *action = action_new(checker, node, node->builtin->detail, node->count);
	TRY(check_format(checker, node->operands[0], &action->format));
	for (const struct conversion *next = action->format.conversions; next->letter; next++) {
		if (next->is_aggregate)
			return error_at(node->operands[0]->position, E_FORMAT,
					"%%@ is only for printa()");
		if (next->width == WIDTH_GIVEN)
			TRY(take_argument(checker, node, NULL));
		if (next->precision == WIDTH_GIVEN)
			TRY(take_argument(checker, node, NULL));
		TRY(take_argument(checker, node, next));
	}
	if (action->slot_count + 1 < node->count)
		return error_at(node->operands[action->slot_count + 1]->position, E_FORMAT,
				"the format has no conversion for this value");
	return NULL;
}

static struct error *check_system(struct checker *checker, struct node *node)
{
	return check_destructive(checker, node) ?: check_printf(checker, node);
}

static struct error *check_trace(struct checker *checker, struct node *node)
{
	const struct node *value = node->operands[0];
	return action_add_slot(action_new(checker, node, ACTION_TRACE, 1), value,
			       value->type->kind == TYPE_ARRAY);
}

static struct error *check_exit(struct checker *checker, struct node *node)
{
	action_new(checker, node, ACTION_EXIT, 0);
	checker->clause->has_exit = true;
	return NULL;
}

static void generate_exit(struct generator *generator, const struct node *node, struct place to)
{
	struct operand status = number_operand(generator, node->operands[0]);
	CALL(generator, "request_exit", THE_WORKSPACE, status);
	generate_action(generator, node, to);
}

const struct builtin output_functions[] = {
	{ "printf", "s*", &type_void, generate_action, check_printf, .detail = ACTION_PRINTF },
	{ "system", "s*", &type_void, generate_action, check_system, .detail = ACTION_SYSTEM },
	{ "trace", "v", &type_void, generate_action, .check = check_trace },
	{ "exit", "n", &type_void, generate_exit, .check = check_exit },
	{ 0 },
};
