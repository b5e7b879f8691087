/*
 * Globals lie in a map's one value, and clause-local variables in the workspace. Thread-local ones
 * and arrays are dynamic: entries of a hash map, which are removed by assigning 0.
 */
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/generate.h"

#include <errno.h>

/* Beyond this, one call zeroes a key in less code than stores do. */
#define INLINE_ZEROING_LIMIT 256

/* What is assigned to, with its keys or its address computed once. */
struct target {
	const struct node *node;
	const struct variable *variable; /* NULL for memory */
	const char *pool;		 /* if dynamic */
	struct place key;		 /* or the address in memory */
};

static void zero(struct generator *generator, struct place place, uint32_t size)
{
	if (size <= INLINE_ZEROING_LIMIT) {
		for (uint32_t at = 0; at < size; at += sizeof(uint64_t))
			emit_store_number(generator->code, place_plus(place, at), 0,
					  sizeof(uint64_t));
		return;
	}
	// A read that fails leaves zeros.
	LOAD_ARGUMENTS(generator, ADDRESS_OF(place), NUMBER(size), NUMBER(0));
	emit_helper(generator->code, BPF_FUNC_probe_read_kernel);
}

struct place generate_keys(struct generator *generator, const struct node *node,
			   const struct tuple *keys, uint32_t header_size)
{
	struct place key = temporary(generator, header_size + tuple_size(keys));
	struct place next = place_plus(key, header_size);
	for (uint32_t i = 0; i < keys->count; i++) {
		if (keys->types[i]->kind == TYPE_STRING) {
			zero(generator, next, keys->sizes[i]);
			generate_string(generator, node->operands[i], next);
		} else {
			generate_number(generator, node->operands[i]);
			emit_store(generator->code, next, R0, sizeof(uint64_t));
		}
		next = place_plus(next, keys->sizes[i]);
	}
	return key;
}

/* A key begins with the variable's id, and then the thread's if it is thread-local. */
static struct target find_target(struct generator *generator, const struct node *node)
{
	const struct variable *variable = node->variable;
	struct target target = { .node = node, .variable = variable };
	if (!variable) {
		generate_address(generator, node);
		target.key = keep(generator);
		return target;
	}
	bool is_per_thread = variable->scope == SCOPE_THREAD;
	if (!is_per_thread && !variable->keys.count)
		return target;
	uint32_t header_size = (1 + is_per_thread) * sizeof(uint64_t);
	target.key = generate_keys(generator, node, &variable->keys, header_size);
	emit_store_number(generator->code, target.key, variable->id, sizeof(uint64_t));
	if (is_per_thread) {
		emit_load(generator->code, R0, IN_WORKSPACE(thread), sizeof(uint64_t));
		emit_store(generator->code, place_plus(target.key, sizeof(uint64_t)), R0,
			   sizeof(uint64_t));
	}
	target.pool =
		pool_for(generator->script,
			 (struct pool){ .key_size = header_size + tuple_size(&variable->keys),
					.value_size = variable_size(generator->script, variable) });
	return target;
}

/* The place of a variable that is not dynamic. That of a global is based on R4. */
static struct place fixed_place(struct generator *generator, const struct variable *variable)
{
	if (variable->scope == SCOPE_CLAUSE)
		return (struct place){ LOCALS, variable->offset };
	emit_map_value(generator->code, R4, GLOBALS_MAP, variable->offset);
	return (struct place){ R4, 0 };
}

void generate_map_call(struct generator *generator, enum bpf_func_id helper, const char *map,
		       struct place key)
{
	emit_map(generator->code, R1, map);
	emit_address(generator->code, R2, key);
	emit_helper(generator->code, helper);
}

static void load(struct generator *generator, const struct target *target, struct place to)
{
	struct code *code = generator->code;
	const struct type *type = target->node->type;
	if (!target->variable) {
		generate_read(generator, target->key, type);
		return;
	}
	label is_absent = label_new(code);
	struct place from = { R0, 0 };
	if (target->pool) {
		if (type->kind == TYPE_STRING)
			emit_store_number(code, to, 0, 1);
		generate_map_call(generator, BPF_FUNC_map_lookup_elem, target->pool, target->key);
		emit_jump_if_number(code, R0, BPF_JEQ, 0, is_absent);
	} else {
		from = fixed_place(generator, target->variable);
	}
	if (type->kind == TYPE_STRING) {
		generate_copy(generator, to, from, target->node->capacity);
	} else {
		emit_load(code, R0, from, sizeof(uint64_t));
		generate_conversion(generator, &type_long, type);
	}
	label_put(code, is_absent);
}

void generate_variable(struct generator *generator, const struct node *node, struct place to)
{
	struct target target = find_target(generator, node);
	load(generator, &target, to);
}

static void store_dynamic(struct generator *generator, const struct target *target,
			  struct place value)
{
	struct code *code = generator->code;
	label removal = label_new(code), outcome = label_new(code), done = label_new(code);
	emit_load(code, R0, value, target->node->type->kind == TYPE_STRING ? 1 : sizeof(uint64_t));
	emit_jump_if_number(code, R0, BPF_JEQ, 0, removal);
	emit_address(code, R3, value);
	emit_number(code, R4, BPF_ANY);
	generate_map_call(generator, BPF_FUNC_map_update_elem, target->pool, target->key);
	emit_jump(code, outcome);
	label_put(code, removal);
	generate_map_call(generator, BPF_FUNC_map_delete_elem, target->pool, target->key);
	label_put(code, outcome);
	generate_conversion(generator, &type_long, &type_int);
	emit_jump_if_number(code, R0, BPF_JEQ, 0, done);
	emit_jump_if_number(code, R0, BPF_JEQ, -ENOENT, done);
	CALL(generator, "count_drop", NUMBER(DROP_VARIABLE));
	label_put(code, done);
}

static void store(struct generator *generator, const struct target *target, struct place value)
{
	const struct node *node = target->node;
	if (!target->variable) {
		CALL_OR_FAULT(generator, "write_number", ADDRESS_OF(value), VALUE_AT(target->key),
			      NUMBER(node->type->size));
	} else if (target->pool) {
		store_dynamic(generator, target, value);
	} else if (node->type->kind == TYPE_STRING) {
		generate_copy(generator, fixed_place(generator, target->variable), value,
			      node->capacity);
	} else {
		emit_load(generator->code, R0, value, sizeof(uint64_t));
		emit_store(generator->code, fixed_place(generator, target->variable), R0,
			   sizeof(uint64_t));
	}
}

static bool is_shared_counter(const struct node *node, const struct target *target)
{
	return (node->op == '+' || node->op == '-') && node->type->kind == TYPE_INTEGER &&
	       node->operands[1]->type->kind == TYPE_INTEGER && target->variable &&
	       target->variable->scope == SCOPE_GLOBAL && !target->pool;
}

static void generate_update(struct generator *generator, const struct node *node)
{
	struct code *code = generator->code;
	struct operand operand = number_operand(generator, node->operands[1]);
	struct target target = find_target(generator, node->operands[0]);
	bool is_atomic = is_shared_counter(node, &target);
	if (is_atomic) {
		load_operand(generator, R0, operand);
		if (node->op == '-')
			emit_operation_with(code, BPF_MUL, R0, -1);
		emit_fetch_add(code, fixed_place(generator, target.variable), R0);
		generate_conversion(generator, &type_long, node->type);
	} else {
		load(generator, &target, (struct place){ 0 });
	}
	struct place before = keep(generator);
	load_operand(generator, R1, operand);
	generate_operation(generator, node);
	generate_conversion(generator, &type_long, node->type);
	struct place after = keep(generator);
	if (!is_atomic)
		store(generator, &target, after);
	emit_load(code, R0, node->is_postfix ? before : after, sizeof(uint64_t));
}

void generate_assignment(struct generator *generator, const struct node *node, struct place to)
{
	const struct node *source = node->operands[1];
	if (node->operands[0]->kind == NODE_AGGREGATION) {
		generate_aggregating(generator, node);
		return;
	}
	if (node->op != '=') {
		generate_update(generator, node);
		return;
	}
	bool is_string = node->type->kind == TYPE_STRING;
	if (is_string) {
		generate_string(generator, source, to);
	} else {
		generate_number(generator, source);
		generate_conversion(generator, source->type, node->type);
		to = keep(generator);
	}
	struct target target = find_target(generator, node->operands[0]);
	store(generator, &target, to);
	if (!is_string)
		emit_load(generator->code, R0, to, sizeof(uint64_t));
}
