/* Checks operators, and folds those whose operands are constant. See check.h. */
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/check.h"

#include <string.h>

static struct error *wrong_type(const struct node *node, const char *wanted)
{
	return error_at(node->position, E_TYPE, "this is of type %s, where %s is needed",
			node->type->name, wanted);
}

struct error *check_value(struct checker *checker, struct node *node)
{
	TRY(check_expression(checker, node));
	return node->type->kind == TYPE_VOID ? wrong_type(node, "a value") : NULL;
}

struct error *check_number(struct checker *checker, struct node *node)
{
	TRY(check_value(checker, node));
	return node_is_number(node) ? NULL : wrong_type(node, "an integer or a pointer");
}

struct error *check_constant(struct checker *checker, struct node *node)
{
	TRY(check_number(checker, node));
	return node->is_constant ? NULL
				 : error_at(node->position, E_TYPE, "this must be a constant");
}

struct error *check_condition(struct checker *checker, struct node *node)
{
	TRY(check_value(checker, node));
	return node_is_number(node) || node_is_text(node) ? NULL : wrong_type(node, "a condition");
}

static void fold(struct node *node, uint64_t number)
{
	node->is_constant = true;
	node->number = type_wrap(node->type, number);
}

static bool is_known_number(const struct node *node)
{
	return node->is_constant && type_is_scalar(node->type);
}

static bool is_in_memory(const struct node *node)
{
	return (node->kind == NODE_INDEX && node->operands[0]->type->kind != TYPE_STRING) ||
	       (node->kind == NODE_MEMBER && !is_view(node->operands[0]->type));
}

static struct error *check_unary(struct checker *checker, struct node *node)
{
	struct node *operand = node->operands[0];
	if (node->op == '&') {
		TRY(check_value(checker, operand));
		node->type = type_pointer_to(checker->script->arena, operand->type);
		return is_in_memory(operand) ? NULL
					     : error_at(node->position, E_TYPE,
							"only what lies in memory has an address");
	}
	TRY(node->op == '!' ? check_condition(checker, operand) : check_number(checker, operand));
	node->type = node->op == '!' ? &type_int : type_promoted(operand->type);
	uint64_t value = operand->number;
	if (is_known_number(operand))
		fold(node, node->op == '!'   ? !value
			   : node->op == '~' ? ~value
			   : node->op == '-' ? -value
					     : value);
	return NULL;
}

struct error *operation_type(const struct node *node, const struct type **out)
{
	const struct node *left = node->operands[0], *right = node->operands[1];
	bool is_left_pointer = type_has_elements(left->type),
	     is_right_pointer = type_has_elements(right->type);
	bool are_numbers = node_is_number(left) && node_is_number(right);
	*out = NULL;
	if (is_comparison(node->op))
		*out = are_numbers || (node_is_text(left) && node_is_text(right)) ? &type_int
										  : NULL;
	else if (are_numbers && !is_left_pointer && !is_right_pointer)
		*out = is_shift(node->op) ? type_promoted(left->type)
					  : type_common(left->type, right->type);
	else if (are_numbers && node->op == '+' && is_left_pointer != is_right_pointer)
		*out = is_left_pointer ? left->type : right->type;
	else if (are_numbers && node->op == '-' && is_left_pointer)
		*out = is_right_pointer ? &type_long : left->type;
	if (!*out)
		return error_at(node->position, E_TYPE, "the operator %s cannot combine %s and %s",
				node->text, left->type->name, right->type->name);
	if ((node->op == '/' || node->op == '%') && node_is_zero(right))
		return error_at(node->position, E_TYPE, "this divides by zero");
	return NULL;
}

static bool is_less(uint64_t left, uint64_t right, bool is_signed)
{
	return is_signed ? (int64_t)left < (int64_t)right : left < right;
}

static uint64_t compute(int op, uint64_t left, uint64_t right, bool is_signed)
{
	// The least number, divided by -1, would trap.
	if (is_signed && (op == '/' || op == '%') && right == UINT64_MAX)
		return op == '/' ? -left : 0;
	// clang-format off
	switch (op) {
	case '+': return left + right;
	case '-': return left - right;
	case '*': return left * right;
	case '/': return is_signed ? (uint64_t)((int64_t)left / (int64_t)right) : left / right;
	case '%': return is_signed ? (uint64_t)((int64_t)left % (int64_t)right) : left % right;
	case '&': return left & right;
	case '|': return left | right;
	case '^': return left ^ right;
	case '<': return is_less(left, right, is_signed);
	case '>': return is_less(right, left, is_signed);
	case TOKEN_AT_MOST: return !is_less(right, left, is_signed);
	case TOKEN_AT_LEAST: return !is_less(left, right, is_signed);
	case TOKEN_EQUAL: return left == right;
	case TOKEN_UNEQUAL: return left != right;
	case TOKEN_SHIFT_LEFT: return left << right % 64;
	default: return is_signed ? (uint64_t)((int64_t)left >> right % 64) : left >> right % 64;
	}
	// clang-format on
}

static struct error *check_logical(struct checker *checker, struct node *node)
{
	struct node *left = node->operands[0], *right = node->operands[1];
	TRY(check_condition(checker, left));
	TRY(check_condition(checker, right));
	node->type = &type_int;
	int true_count = !!left->number + !!right->number;
	if (is_known_number(left) && is_known_number(right))
		fold(node, node->op == TOKEN_OR ? true_count > 0
						: true_count == (node->op == TOKEN_AND ? 2 : 1));
	return NULL;
}

static struct error *check_binary(struct checker *checker, struct node *node)
{
	struct node *left = node->operands[0], *right = node->operands[1];
	if (is_logical(node->op))
		return check_logical(checker, node);
	TRY(check_value(checker, left));
	TRY(check_value(checker, right));
	if (node->op == ',') {
		node->type = right->type;
		return check_condition(checker, right);
	}
	TRY(operation_type(node, &node->type));
	if (!left->is_constant || !right->is_constant || left->type->kind != TYPE_INTEGER ||
	    right->type->kind != TYPE_INTEGER)
		return NULL;
	const struct type *type =
		is_comparison(node->op) ? type_common(left->type, right->type) : node->type;
	fold(node, compute(node->op, type_wrap(type, left->number), type_wrap(type, right->number),
			   type->is_signed));
	return NULL;
}

static struct error *check_choice(struct checker *checker, struct node *node)
{
	struct node *condition = node->operands[0], *yes = node->operands[1],
		    *no = node->operands[2];
	TRY(check_condition(checker, condition));
	TRY(check_value(checker, yes));
	TRY(check_value(checker, no));
	if (node_is_number(yes) && node_is_number(no)) {
		node->type = type_has_elements(yes->type)  ? yes->type
			     : type_has_elements(no->type) ? no->type
							   : type_common(yes->type, no->type);
	} else if (node_is_text(yes) && node_is_text(no)) {
		node->type = &type_string;
		node->capacity = MAX(yes->capacity, no->capacity);
	} else {
		return error_at(node->position, E_TYPE, "the branches of ?: are of types %s and %s",
				yes->type->name, no->type->name);
	}
	const struct node *chosen = condition->number ? yes : no;
	if (is_known_number(condition) && is_known_number(chosen) && type_is_scalar(node->type))
		fold(node, chosen->number);
	return NULL;
}

static struct error *check_cast(struct checker *checker, struct node *node)
{
	struct node *operand = node->operands[0];
	TRY(check_value(checker, operand));
	if (node->type->kind == TYPE_STRING && operand->type->kind == TYPE_STRING) {
		node->is_constant = operand->is_constant;
		node->text = operand->text;
	} else if (!node_is_number(operand) ||
		   !(type_is_scalar(node->type) || node->type->kind == TYPE_STRING)) {
		return error_at(node->position, E_TYPE, "%s cannot be converted to %s",
				operand->type->name, node->type->name);
	} else if (operand->is_constant && type_is_scalar(node->type)) {
		fold(node, operand->number);
	}
	node->capacity = operand->capacity;
	return NULL;
}

static struct error *check_sizeof(struct checker *checker, struct node *node)
{
	const struct node *operand = node->operands[0];
	TRY(check_value(checker, node->operands[0]));
	node->type = &type_ulong;
	fold(node, operand->type->kind == TYPE_STRING ? checker->script->options.strsize
						      : operand->type->size);
	return node->number ? NULL : wrong_type(operand, "a type of known size");
}

static struct error *check_index(struct checker *checker, struct node *node)
{
	struct node *base = node->operands[0];
	TRY(check_value(checker, base));
	TRY(check_number(checker, node->operands[1]));
	if (base->type->kind == TYPE_STRING) {
		node->type = &type_char;
		return NULL;
	}
	if (!type_has_elements(base->type) || !base->type->element->size)
		return wrong_type(base, "a pointer to a type of known size");
	node->type = base->type->element;
	return NULL;
}

static struct error *check_member(struct checker *checker, struct node *node)
{
	struct node *base = node->operands[0];
	TRY(check_value(checker, base));
	const struct type *owner =
		base->type->kind == TYPE_POINTER ? base->type->element : base->type;
	if (!owner->members && owner->kind != TYPE_STRUCT)
		return wrong_type(base, "a structure");
	if (!owner->members)
		return error_at(
			node->position, E_UNSUPPORTED,
			"the members of %s are not declared, and the kernel's types are not supported",
			owner->name);
	AUTO_TEXT struct text names = { 0 };
	for (const struct member *member = owner->members; member->name; member++) {
		text_printf(&names, " %s", member->name);
		if (strcmp(member->name, node->text) == 0) {
			node->member = member;
			node->type = member->type;
			node->capacity = member->capacity;
			return NULL;
		}
	}
	return error_at(node->position, E_NAME, "%s has no member %s, only%s", owner->name,
			node->text, names.bytes ?: " none");
}

static struct error *check_by_kind(struct checker *checker, struct node *node)
{
	switch (node->kind) {
	case NODE_LITERAL:
		node->is_constant = true;
		node->capacity = node->type->kind == TYPE_STRING ? strlen(node->text) + 1 : 0;
		return NULL;
	case NODE_VARIABLE:
		return check_variable(checker, node);
	case NODE_CALL:
		return check_call(checker, node);
	case NODE_UNARY:
		return check_unary(checker, node);
	case NODE_BINARY:
		return check_binary(checker, node);
	case NODE_ASSIGN:
		return check_assignment(checker, node);
	case NODE_CHOICE:
		return check_choice(checker, node);
	case NODE_CAST:
		return check_cast(checker, node);
	case NODE_SIZEOF:
		return check_sizeof(checker, node);
	case NODE_INDEX:
		return check_index(checker, node);
	case NODE_MEMBER:
		return check_member(checker, node);
	default:
		return error_at(
			node->position, E_TYPE,
			"an aggregation has no value: assign to it, or print it with printa()");
	}
}

struct error *check_expression(struct checker *checker, struct node *node)
{
	node->is_constant = false;
	node->capacity = 0;
	TRY(check_by_kind(checker, node));
	uint32_t strsize = checker->script->options.strsize;
	if (node->type->kind == TYPE_ARRAY)
		node->capacity = node->type->size + 1;
	node->capacity = MIN(node->capacity ?: strsize, strsize);
	return NULL;
}
