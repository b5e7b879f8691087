/* Generates the code of expressions. See generate.h. */
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/check.h"
#include "record/dlang/generate.h"

#include <string.h>

#define NOWHERE ((struct place){ 0 })

static void extend(struct generator *generator, enum reg value, const struct type *type)
{
	if (type->kind == TYPE_INTEGER)
		emit_extend(generator->code, value, type->size, type->is_signed);
}

static void convert(struct generator *generator, enum reg value, const struct type *from,
		    const struct type *to)
{
	bool is_widened = from->kind == TYPE_INTEGER && from->size < to->size &&
			  (to->is_signed || !from->is_signed);
	if (from != to && !is_widened)
		extend(generator, value, to);
}

void generate_conversion(struct generator *generator, const struct type *from,
			 const struct type *to)
{
	convert(generator, R0, from, to);
}

/* Negates `value` if `sign` is all ones. */
static void apply_sign(struct code *code, enum reg value, enum reg sign)
{
	emit_operation(code, BPF_XOR, value, sign);
	emit_operation(code, BPF_SUB, value, sign);
}

static void take_sign(struct code *code, enum reg value, enum reg sign)
{
	emit_move(code, sign, value);
	emit_operation_with(code, BPF_ARSH, sign, 63);
	apply_sign(code, value, sign);
}

/* Linux 6.1 divides only unsigned numbers. */
static void divide(struct generator *generator, uint8_t operation, bool is_signed)
{
	struct code *code = generator->code;
	if (is_signed) {
		take_sign(code, R0, R2);
		take_sign(code, R1, R3);
	}
	emit_operation(code, operation, R0, R1);
	if (is_signed && operation == BPF_DIV)
		emit_operation(code, BPF_XOR, R2, R3);
	if (is_signed)
		apply_sign(code, R0, R2);
}

static uint32_t stride_of(const struct type *pointer)
{
	return pointer->element->size ?: 1;
}

static void move_pointer(struct generator *generator, int op, const struct type *left,
			 const struct type *right)
{
	struct code *code = generator->code;
	bool is_difference = type_has_elements(left) && type_has_elements(right);
	if (!is_difference)
		emit_operation_with(code, BPF_MUL, type_has_elements(left) ? R1 : R0,
				    stride_of(type_has_elements(left) ? left : right));
	emit_operation(code, op == '-' ? BPF_SUB : BPF_ADD, R0, R1);
	if (is_difference) {
		emit_number(code, R1, stride_of(left));
		divide(generator, BPF_DIV, true);
	}
}

static uint8_t operation_for(int op, bool is_signed)
{
	static const uint8_t operations[] = {
		['+'] = BPF_ADD, ['-'] = BPF_SUB, ['*'] = BPF_MUL, ['/'] = BPF_DIV,
		['%'] = BPF_MOD, ['&'] = BPF_AND, ['|'] = BPF_OR,  ['^'] = BPF_XOR,
	};
	if (!is_shift(op))
		return operations[op];
	return op == TOKEN_SHIFT_LEFT ? BPF_LSH : is_signed ? BPF_ARSH : BPF_RSH;
}

void generate_operation(struct generator *generator, const struct node *node)
{
	struct code *code = generator->code;
	const struct type *left = node->operands[0]->type, *right = node->operands[1]->type;
	if (type_has_elements(left) || type_has_elements(right)) {
		move_pointer(generator, node->op, left, right);
		return;
	}
	const struct type *type =
		is_shift(node->op) ? type_promoted(left) : type_common(left, right);
	convert(generator, R0, left, type);
	convert(generator, R1, right, type);
	uint8_t operation = operation_for(node->op, type->is_signed);
	if (operation == BPF_DIV || operation == BPF_MOD) {
		label is_safe = label_new(code);
		emit_jump_if_number(code, R1, BPF_JNE, 0, is_safe);
		generate_fault(generator, FAULT_DIVIDE_BY_ZERO);
		label_put(code, is_safe);
		divide(generator, operation, type->is_signed);
	} else {
		emit_operation(code, operation, R0, R1);
	}
	extend(generator, R0, type);
}

/* Into R0 and R1. */
static void generate_pair(struct generator *generator, const struct node *node)
{
	const struct node *left = node->operands[0], *right = node->operands[1];
	if (right->is_constant) {
		generate_number(generator, left);
		emit_number(generator->code, R1, right->number);
		return;
	}
	uint32_t top = generator->top;
	struct operand first = number_operand(generator, left);
	generate_number(generator, right);
	emit_move(generator->code, R1, R0);
	load_operand(generator, R0, first);
	generator->top = top;
}

static uint8_t condition_for(int op, bool is_signed, bool truth)
{
	if (op == TOKEN_EQUAL || op == TOKEN_UNEQUAL)
		return (op == TOKEN_EQUAL) == truth ? BPF_JEQ : BPF_JNE;
	bool is_less = (op == '<' || op == TOKEN_AT_MOST) == truth;
	bool or_equal = (op == TOKEN_AT_MOST || op == TOKEN_AT_LEAST) == truth;
	static const uint8_t conditions[2][2][2] = {
		{ { BPF_JGT, BPF_JGE }, { BPF_JLT, BPF_JLE } },
		{ { BPF_JSGT, BPF_JSGE }, { BPF_JSLT, BPF_JSLE } },
	};
	return conditions[is_signed][is_less][or_equal];
}

static void branch_on_comparison(struct generator *generator, const struct node *node, bool truth,
				 label target)
{
	const struct node *left = node->operands[0], *right = node->operands[1];
	const struct type *type = &type_long;
	if (node_has_string_operand(node)) {
		uint32_t top = generator->top;
		struct operand first = string_operand(generator, left);
		struct operand second = string_operand(generator, right);
		CALL(generator, "string_compare", first, second);
		emit_number(generator->code, R1, 0);
		generator->top = top;
	} else {
		type = type_common(left->type, right->type);
		generate_pair(generator, node);
		convert(generator, R0, left->type, type);
		convert(generator, R1, right->type, type);
	}
	emit_jump_if(generator->code, R0, condition_for(node->op, type->is_signed, truth), R1,
		     target);
}

static void generate_truth(struct generator *generator, const struct node *node)
{
	struct code *code = generator->code;
	label is_false = label_new(code), done = label_new(code);
	generate_branch(generator, node, false, is_false);
	emit_number(code, R0, 1);
	emit_jump(code, done);
	label_put(code, is_false);
	emit_number(code, R0, 0);
	label_put(code, done);
}

static void branch_on_logical(struct generator *generator, const struct node *node, bool truth,
			      label target)
{
	struct code *code = generator->code;
	if (node->op == TOKEN_XOR) {
		generate_truth(generator, node->operands[0]);
		struct place first = keep(generator);
		generate_truth(generator, node->operands[1]);
		emit_load(code, R1, first, sizeof(uint64_t));
		emit_jump_if(code, R0, truth ? BPF_JNE : BPF_JEQ, R1, target);
		return;
	}
	bool deciding = node->op == TOKEN_OR;
	label after = label_new(code);
	generate_branch(generator, node->operands[0], deciding, deciding == truth ? target : after);
	generate_branch(generator, node->operands[1], truth, target);
	label_put(code, after);
}

void generate_branch(struct generator *generator, const struct node *node, bool truth, label target)
{
	if (node->is_constant && type_is_scalar(node->type)) {
		if (!!node->number == truth)
			emit_jump(generator->code, target);
	} else if (node->kind == NODE_UNARY && node->op == '!') {
		generate_branch(generator, node->operands[0], !truth, target);
	} else if (node->kind == NODE_BINARY && is_logical(node->op)) {
		branch_on_logical(generator, node, truth, target);
	} else if (node->kind == NODE_BINARY && is_comparison(node->op)) {
		branch_on_comparison(generator, node, truth, target);
	} else {
		if (node->type->kind == TYPE_STRING)
			emit_load(generator->code, R0, string_operand(generator, node).place, 1);
		else
			generate_number(generator, node);
		emit_jump_if_number(generator->code, R0, truth ? BPF_JNE : BPF_JEQ, 0, target);
	}
}

/* Of the node's type; for a string, into `to`. */
static void generate_as(struct generator *generator, const struct node *node,
			const struct type *type, struct place to)
{
	if (type->kind == TYPE_VOID) {
		generate_effect(generator, node);
	} else if (type->kind == TYPE_STRING) {
		generate_string(generator, node, to);
	} else {
		generate_number(generator, node);
		generate_conversion(generator, node->type, type);
	}
}

static void generate_choice(struct generator *generator, const struct node *node, struct place to)
{
	struct code *code = generator->code;
	label otherwise = label_new(code), done = label_new(code);
	generate_branch(generator, node->operands[0], false, otherwise);
	generate_as(generator, node->operands[1], node->type, to);
	emit_jump(code, done);
	label_put(code, otherwise);
	generate_as(generator, node->operands[2], node->type, to);
	label_put(code, done);
}

void generate_address(struct generator *generator, const struct node *node)
{
	if (node->kind == NODE_MEMBER) {
		generate_number(generator, node->operands[0]);
		emit_operation_with(generator->code, BPF_ADD, R0, node->member->offset);
	} else {
		generate_pair(generator, node);
		move_pointer(generator, '+', node->operands[0]->type, &type_long);
	}
}

void generate_read(struct generator *generator, struct place address, const struct type *type)
{
	struct place value = temporary(generator, sizeof(uint64_t));
	CALL_OR_FAULT(generator, "read_number", ADDRESS_OF(value), VALUE_AT(address),
		      NUMBER(type->size));
	emit_load(generator->code, R0, value, sizeof(uint64_t));
	extend(generator, R0, type);
}

static void generate_element(struct generator *generator, const struct node *node, struct place to)
{
	const struct node *base = node->operands[0];
	if (node->kind == NODE_MEMBER && is_view(base->type)) {
		generate_view_member(generator, node, to);
	} else if (base->type->kind == TYPE_STRING) {
		struct operand text = string_operand(generator, base);
		struct operand index = number_operand(generator, node->operands[1]);
		CALL(generator, "string_character", text, index);
	} else {
		generate_address(generator, node);
		if (type_is_scalar(node->type))
			generate_read(generator, keep(generator), node->type);
	}
}

static void generate_unary(struct generator *generator, const struct node *node)
{
	if (node->op == '!') {
		generate_truth(generator, node);
	} else if (node->op == '&') {
		generate_address(generator, node->operands[0]);
	} else {
		generate_number(generator, node->operands[0]);
		if (node->op != '+')
			emit_operation_with(generator->code, node->op == '-' ? BPF_MUL : BPF_XOR,
					    R0, -1);
		extend(generator, R0, node->type);
	}
}

static void generate_binary(struct generator *generator, const struct node *node, struct place to)
{
	if (node->op == ',') {
		generate_effect(generator, node->operands[0]);
		generate_as(generator, node->operands[1], node->type, to);
	} else if (is_logical(node->op) || is_comparison(node->op)) {
		generate_truth(generator, node);
	} else {
		generate_pair(generator, node);
		generate_operation(generator, node);
	}
}

static void generate_node(struct generator *generator, const struct node *node, struct place to)
{
	uint32_t top = generator->top;
	if (node->builtin)
		node->builtin->generate(generator, node, to);
	else if (node->kind == NODE_VARIABLE)
		generate_variable(generator, node, to);
	else if (node->kind == NODE_ASSIGN)
		generate_assignment(generator, node, to);
	else if (node->kind == NODE_UNARY)
		generate_unary(generator, node);
	else if (node->kind == NODE_BINARY)
		generate_binary(generator, node, to);
	else if (node->kind == NODE_CHOICE)
		generate_choice(generator, node, to);
	else if (node->kind == NODE_CAST)
		generate_as(generator, node->operands[0], node->type, to);
	else if (node->kind == NODE_BLOCK)
		for (uint32_t i = 0; i < node->count; i++)
			generate_effect(generator, node->operands[i]);
	else
		generate_element(generator, node, to);
	generator->top = top;
}

void generate_number(struct generator *generator, const struct node *node)
{
	if (node->is_constant)
		emit_number(generator->code, R0, node->number);
	else
		generate_node(generator, node, NOWHERE);
}

static void put_literal(struct code *code, const char *text, uint32_t capacity, struct place to)
{
	size_t length = strnlen(text, capacity - 1);
	for (size_t at = 0; at <= length; at += sizeof(int32_t)) {
		int32_t word = 0;
		memcpy(&word, text + at, MIN(sizeof(word), length - at));
		emit_store_number(code, place_plus(to, at), word, sizeof(word));
	}
}

void generate_string(struct generator *generator, const struct node *node, struct place to)
{
	if (node_is_zero(node)) {
		put_literal(generator->code, "", 1, to);
	} else if (node->type->kind != TYPE_STRING) {
		struct operand address = number_operand(generator, node);
		CALL_OR_FAULT(generator, "read_string", ADDRESS_OF(to), address,
			      NUMBER(node->capacity));
	} else if (node->is_constant) {
		put_literal(generator->code, node->text, node->capacity, to);
	} else {
		generate_node(generator, node, to);
	}
}

void generate_effect(struct generator *generator, const struct node *node)
{
	if (node->is_constant)
		return;
	bool is_string = node->type->kind == TYPE_STRING;
	generate_node(generator, node, is_string ? temporary(generator, node->capacity) : NOWHERE);
}
