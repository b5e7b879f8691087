/* Updating an aggregation: `@name[keys] = function(...)`. */
#include "record/dlang/builtins/builtin.h"

#include <string.h>

#define LEVEL_LIMIT 65535
#define IN_KEY(key, member) place_plus(key, offsetof(struct aggregation_key, member))

static const struct {
	const char *name, *parameters;
} functions[] = {
	[AGGREGATE_COUNT] = { "count", "" },
	[AGGREGATE_SUM] = { "sum", "n" },
	[AGGREGATE_AVG] = { "avg", "n" },
	[AGGREGATE_MIN] = { "min", "n" },
	[AGGREGATE_MAX] = { "max", "n" },
	[AGGREGATE_QUANTIZE] = { "quantize", "n|n" },
	[AGGREGATE_LQUANTIZE] = { "lquantize", "ncc|cn" },
};

static size_t function_named(const char *name)
{
	size_t function = 0;
	while (function < ARRAY_SIZE(functions) && strcmp(functions[function].name, name) != 0)
		function++;
	return function;
}

bool is_aggregating_function(const char *name)
{
	return function_named(name) < ARRAY_SIZE(functions);
}

static struct aggregation *aggregation_find(const struct script *script, const char *name)
{
	vector_foreach(aggregation, &script->aggregations)
		if (strcmp((*aggregation)->name, name) == 0)
			return *aggregation;
	return NULL;
}

struct error *check_aggregation_name(struct checker *checker, struct node *node)
{
	if (node->kind != NODE_AGGREGATION || node->count)
		return error_at(node->position, E_TYPE,
				"this must be an aggregation, without keys");
	node->aggregation = aggregation_find(checker->script, node->text);
	return node->aggregation
		       ? NULL
		       : error_at(node->position, E_NAME, "%s is never assigned", node->text);
}

static struct error *check_levels(const struct node *call, struct scale *scale)
{
	int64_t base = call->operands[1]->number, limit = call->operands[2]->number;
	int64_t step = call->count > 3 ? call->operands[3]->number : 1;
	if (base != (int32_t)base || limit != (int32_t)limit || limit <= base)
		return error_at(call->position, E_ARGUMENTS,
				"lquantize() needs a lower and a higher bound, each of 32 bits");
	if (step <= 0 || step > limit - base || (limit - base) / step > LEVEL_LIMIT)
		return error_at(call->position, E_ARGUMENTS,
				"lquantize() needs a step that makes from 1 to %d levels",
				LEVEL_LIMIT);
	*scale = (struct scale){ base, step, (limit - base) / step + 2 };
	return NULL;
}

/* NULL if each update counts once. */
static const struct node *weight_of(const struct node *call, enum aggregating function)
{
	uint32_t index = function == AGGREGATE_LQUANTIZE ? 4 : 1;
	return call->count > index ? call->operands[index] : NULL;
}

static struct error *find_or_define(struct checker *checker, struct node *target,
				    struct aggregation model)
{
	struct script *script = checker->script;
	struct aggregation *known = target->aggregation = aggregation_find(script, target->text);
	if (known && known->function != model.function)
		return error_at(target->position, E_TYPE,
				"%s is assigned %s() here, but %s() elsewhere", known->name,
				functions[model.function].name, functions[known->function].name);
	if (known &&
	    (known->scale.base != model.scale.base || known->scale.step != model.scale.step ||
	     known->scale.bucket_count != model.scale.bucket_count))
		return error_at(target->position, E_TYPE,
				"%s has other bounds or another step elsewhere", known->name);
	TRY(check_keys(checker, target, known ? &known->keys : &model.keys, !known));
	if (known)
		return NULL;
	for (uint32_t i = 0; i < model.keys.count; i++)
		model.is_recorded |= model.keys.types[i]->kind >= TYPE_STACK;
	model.index = script->aggregations.count;
	target->aggregation = arena_copy(script->arena, &model, sizeof(model));
	vector_push(&script->aggregations, target->aggregation);
	return NULL;
}

static struct error *record_update(struct checker *checker, struct node *node)
{
	struct node *target = node->operands[0], *call = node->operands[1];
	struct aggregation *aggregation = target->aggregation;
	struct action *action = action_new(checker, node, ACTION_AGGREGATE, target->count + 2);
	action->aggregations = &target->aggregation;
	action->aggregation_count = 1;
	for (uint32_t i = 0; i < target->count; i++)
		TRY(action_add_slot(action, target->operands[i],
				    aggregation->keys.types[i] == &type_string));
	const struct node *weight = weight_of(call, aggregation->function);
	if (call->count)
		TRY(action_add_slot(action, call->operands[0], false));
	return weight ? action_add_slot(action, weight, false) : NULL;
}

struct error *check_aggregating(struct checker *checker, struct node *node)
{
	struct node *target = node->operands[0], *call = node->operands[1];
	if (call->kind == NODE_CALL)
		TRY(builtin_refuse_absent(call));
	if (!checker->clause || node->op != '=' || call->kind != NODE_CALL ||
	    !is_aggregating_function(call->text))
		return error_at(
			node->position, E_TYPE,
			"an aggregation is assigned count(), sum(), avg(), min(), max(), quantize() or lquantize()");
	struct aggregation model = { .name = target->text, .function = function_named(call->text) };
	TRY(check_parameters(checker, call, functions[model.function].parameters));
	if (model.function == AGGREGATE_QUANTIZE)
		model.scale.bucket_count = 2 * ZERO_BUCKET + 1;
	if (model.function == AGGREGATE_LQUANTIZE)
		TRY(check_levels(call, &model.scale));
	TRY(find_or_define(checker, target, model));
	node->type = &type_void;
	return target->aggregation->is_recorded ? record_update(checker, node) : NULL;
}

/* Into R0. */
static void find_entry(struct generator *generator, struct pool shape, struct place key,
		       label dropped)
{
	struct code *code = generator->code;
	const char *pool = pool_for(generator->script, shape);
	label found = label_new(code);
	generate_map_call(generator, BPF_FUNC_map_lookup_elem, pool, key);
	emit_jump_if_number(code, R0, BPF_JNE, 0, found);
	emit_map_value(code, R0, ".data.script", offsetof(struct script_state, aggregated_bytes));
	emit_number(code, R1, shape.key_size + shape.value_size + HASH_ENTRY_OVERHEAD);
	emit_fetch_add(code, (struct place){ R0, 0 }, R1);
	struct place empty = temporary(generator, sizeof(struct aggregation_value));
	for (uint32_t at = 0; at < sizeof(struct aggregation_value); at += sizeof(uint64_t))
		emit_store_number(code, place_plus(empty, at), 0, sizeof(uint64_t));
	emit_address(code, R3, empty);
	emit_number(code, R4, BPF_NOEXIST);
	generate_map_call(generator, BPF_FUNC_map_update_elem, pool, key);
	generate_map_call(generator, BPF_FUNC_map_lookup_elem, pool, key);
	emit_jump_if_number(code, R0, BPF_JEQ, 0, dropped);
	label_put(code, found);
}

/* The entry is in R0. An interrupt on this CPU may be updating it too. */
static void update_entry(struct generator *generator, enum aggregating function,
			 struct operand value, struct operand weight)
{
	struct code *code = generator->code;
	struct place total = { R0, offsetof(struct aggregation_value, total) };
	if (function == AGGREGATE_MIN || function == AGGREGATE_MAX) {
		LOAD_ARGUMENTS(generator, ADDRESS_OF(total), value,
			       NUMBER(function == AGGREGATE_MIN ? RANK_OF_MIN(0) : RANK_OF_MAX(0)));
		emit_operation(code, BPF_XOR, R2, R3);
		emit_call(code, "keep_greatest");
		return;
	}
	if (function != AGGREGATE_SUM) {
		load_operand(generator, R1, weight);
		emit_fetch_add(code,
			       (struct place){ R0, offsetof(struct aggregation_value, count) }, R1);
	}
	if (function == AGGREGATE_SUM || function == AGGREGATE_AVG) {
		load_operand(generator, R1, value);
		emit_fetch_add(code, total, R1);
	}
}

void generate_aggregating(struct generator *generator, const struct node *node)
{
	struct code *code = generator->code;
	const struct node *call = node->operands[1];
	const struct aggregation *aggregation = node->operands[0]->aggregation;
	if (aggregation->is_recorded) {
		generate_action(generator, node, (struct place){ 0 });
		return;
	}
	struct place key = generate_keys(generator, node->operands[0], &aggregation->keys,
					 sizeof(struct aggregation_key));
	const struct node *weight_node = weight_of(call, aggregation->function);
	struct operand value =
		call->count ? number_operand(generator, call->operands[0]) : NUMBER(0);
	struct operand weight = weight_node ? number_operand(generator, weight_node) : NUMBER(1);

	const struct scale *scale = &aggregation->scale;
	if (scale->bucket_count)
		CALL(generator, "find_bucket", value, NUMBER(scale->base), NUMBER(scale->step),
		     NUMBER(scale->bucket_count));
	else
		emit_number(code, R0, 0);
	emit_store(code, IN_KEY(key, bucket), R0, sizeof(uint32_t));
	emit_store_number(code, IN_KEY(key, aggregation), aggregation->index, sizeof(uint32_t));
	emit_load(code, R0, IN_WORKSPACE(cpu), sizeof(uint32_t));
	emit_store(code, IN_KEY(key, cpu), R0, sizeof(uint32_t));
	emit_map_value(code, R0, ".data.script", offsetof(struct script_state, epoch));
	emit_load(code, R0, (struct place){ R0, 0 }, sizeof(uint32_t));
	emit_store(code, IN_KEY(key, epoch), R0, sizeof(uint32_t));
	emit_store_number(code, IN_WORKSPACE(has_ended_epoch), false, sizeof(uint32_t));

	struct pool shape = { .is_for_aggregations = true,
			      .key_size = sizeof(struct aggregation_key) +
					  tuple_size(&aggregation->keys),
			      .value_size = sizeof(struct aggregation_value) };
	label dropped = label_new(code), done = label_new(code);
	find_entry(generator, shape, key, dropped);
	update_entry(generator, aggregation->function, value, weight);
	emit_jump(code, done);
	label_put(code, dropped);
	CALL(generator, "count_drop", NUMBER(DROP_AGGREGATION));
	label_put(code, done);
}
