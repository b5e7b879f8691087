/* Checks variables, associative arrays and assignments. See check.h. */
#include "base/near_names.h"
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/check.h"

#include <string.h>

static const char *const prefixes[SCOPE_COUNT] = { "", "self->", "this->" };

static struct variable *variable_find(const struct script *script, enum scope scope,
				      const char *name)
{
	return map_get(&script->variables[scope], name, strlen(name));
}

struct error *variable_declare(struct script *script, const struct variable *model,
			       struct position position)
{
	const char *prefix = prefixes[model->scope];
	const struct variable *earlier = variable_find(script, model->scope, model->name);
	if (earlier && (earlier->type != model->type || earlier->keys.count != model->keys.count))
		return error_at(position, E_TYPE, "%s%s was declared otherwise before", prefix,
				model->name);
	if (earlier)
		return NULL;
	if (model->scope == SCOPE_GLOBAL && builtin_find(model->name, false))
		return error_at(position, E_NAME,
				"%s is a built-in variable, and cannot be changed", model->name);
	if (!type_is_scalar(model->type) && model->type->kind != TYPE_STRING)
		return error_at(
			position, E_UNSUPPORTED,
			"variables of type %s are not supported, only integers, pointers and strings",
			model->type->name);
	if (model->scope == SCOPE_CLAUSE && model->keys.count)
		return error_at(position, E_TYPE, "a clause-local variable cannot be an array");

	struct variable *variable = arena_copy(script->arena, model, sizeof(*model));
	variable->id = script->variable_count++;
	map_put(&script->variables[model->scope], model->name, strlen(model->name), variable);
	return NULL;
}

static struct error *unknown_variable(const struct script *script, const struct node *node)
{
	if (node->scope == SCOPE_GLOBAL)
		TRY(builtin_refuse_absent(node));
	AUTO_VECTOR string_vector names = { 0 };
	map_foreach(entry, &script->variables[node->scope])
		vector_push(&names, ((const struct variable *)entry->value)->name);
	if (node->scope == SCOPE_GLOBAL)
		builtin_list(false, &names);
	AUTO_FREE char *near = near_names(node->text, &names);
	return error_at(node->position, E_NAME, "%s%s is never declared or assigned%s%s",
			prefixes[node->scope], node->text, near ? "; near names: " : "",
			near ?: "");
}

static struct error *check_key(struct node *key, const struct type **type, bool may_be_stack)
{
	enum type_kind kind = key->type->kind;
	const struct type *own = kind == TYPE_ARRAY && node_is_text(key) ? &type_string : key->type;
	if (!type_is_scalar(own) && own->kind != TYPE_STRING &&
	    !(may_be_stack && (kind == TYPE_STACK || kind == TYPE_SYMBOL)))
		return error_at(key->position, E_TYPE, "a value of type %s cannot be a key",
				own->name);
	if (!*type || (type_is_scalar(*type) && type_is_scalar(own) && own->size > (*type)->size))
		*type = own;
	bool fits = type_is_scalar(*type)	   ? type_is_scalar(own)
		    : (*type)->kind == TYPE_STRING ? node_is_text(key)
						   : *type == own;
	return fits ? NULL
		    : error_at(key->position, E_TYPE,
			       "this key is of type %s, but elsewhere of type %s", own->name,
			       (*type)->name);
}

struct error *check_keys(struct checker *checker, struct node *node, struct tuple *keys,
			 bool is_new)
{
	if (node->count > KEY_LIMIT)
		return error_at(node->position, E_LIMIT, "there can be at most %d keys", KEY_LIMIT);
	if (!is_new && node->count != keys->count)
		return error_at(node->position, E_TYPE, "%s has %u key%s here, but %u elsewhere",
				node->text, node->count, node->count == 1 ? "" : "s", keys->count);
	keys->count = node->count;
	for (uint32_t i = 0; i < node->count; i++) {
		struct node *key = node->operands[i];
		TRY(check_value(checker, key));
		TRY(check_key(key, &keys->types[i], node->kind == NODE_AGGREGATION));
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): check_key() has set it
		bool is_text = keys->types[i]->kind == TYPE_STRING;
		uint32_t size = is_text ? key->capacity : sizeof(uint64_t);
		keys->sizes[i] = MAX(keys->sizes[i], RECORD_STEP(size));
	}
	return NULL;
}

/* Brackets after a string or a pointer are an index, which the parser could not know. */
static struct error *check_as_index(struct checker *checker, struct node *node)
{
	struct arena *arena = checker->script->arena;
	struct node *operands[] = { arena_copy(arena, node, sizeof(*node)), node->operands[0] };
	operands[0]->count = 0;
	*node = (struct node){ NODE_INDEX, node->position, .text = "[",
			       .operands = arena_copy(arena, operands, sizeof(operands)),
			       .count = 2 };
	return check_expression(checker, node);
}

struct error *check_variable(struct checker *checker, struct node *node)
{
	struct variable *variable = variable_find(checker->script, node->scope, node->text);
	const struct builtin *builtin =
		node->scope == SCOPE_GLOBAL ? builtin_find(node->text, false) : NULL;
	if (!variable && !builtin)
		return unknown_variable(checker->script, node);
	if (node->count == 1 &&
	    (builtin ? !*builtin->parameters
		     : !variable->keys.count && variable->type->kind != TYPE_INTEGER))
		return check_as_index(checker, node);
	if (builtin)
		return check_builtin(checker, node, builtin);
	node->variable = variable;
	node->type = variable->type;
	return check_keys(checker, node, &variable->keys, false);
}

static bool is_undeclared(const struct checker *checker, const struct node *node)
{
	return node->kind == NODE_VARIABLE &&
	       !variable_find(checker->script, node->scope, node->text);
}

static struct error *declare_implicitly(struct checker *checker, struct node *target,
					const struct type *type)
{
	if (type->kind == TYPE_ARRAY)
		type = type_is_text(type) ? &type_string
					  : type_pointer_to(checker->script->arena, type->element);
	struct variable model = { target->text, target->scope, .type = type, .is_implicit = true };
	TRY(check_keys(checker, target, &model.keys, true));
	return variable_declare(checker->script, &model, target->position);
}

/*
 * DTrace keeps all 64 bits of a variable, and scripts count on it, as in `last = 0; last =
 * timestamp;`.
 */
static void widen(struct checker *checker, struct node *target, const struct type *assigned)
{
	struct variable *variable = target->variable;
	if (!variable || !variable->is_implicit || variable->type->kind != TYPE_INTEGER ||
	    assigned->size <= variable->type->size)
		return;
	target->type = variable->type = type_integer(assigned->size, variable->type->is_signed);
	checker->widening_count++;
}

static bool is_assignable(const struct node *node)
{
	if (node->kind == NODE_VARIABLE)
		return node->variable;
	return (node->kind == NODE_INDEX || node->kind == NODE_MEMBER) &&
	       type_is_scalar(node->type) && node->operands[0]->type->kind != TYPE_STRING &&
	       !is_view(node->operands[0]->type);
}

struct error *check_assignment(struct checker *checker, struct node *node)
{
	struct node *target = node->operands[0], *value = node->operands[1];
	if (target->kind == NODE_AGGREGATION)
		return check_aggregating(checker, node);
	TRY(check_value(checker, value));
	if (is_undeclared(checker, target))
		TRY(declare_implicitly(checker, target,
				       node->op == '=' ? value->type : &type_long));
	TRY(check_value(checker, target));
	if (!is_assignable(target))
		return error_at(node->position, E_TYPE,
				"the operator %s needs a variable to change", node->text);

	if (type_is_scalar(value->type))
		widen(checker, target, value->type);
	node->type = target->type;
	const struct type *result = value->type;
	if (node->op != '=')
		TRY(operation_type(node, &result));
	if (target->type->kind == TYPE_STRING ? node_is_text(value) : node_is_number(value))
		return NULL;
	return error_at(node->position, E_TYPE,
			"a value of type %s cannot be assigned to one of type %s", result->name,
			target->type->name);
}
