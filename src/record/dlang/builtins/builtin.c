#include "record/dlang/builtins/builtin.h"

#include "base/near_names.h"

#include <string.h>

static const struct builtin *const variables[] = { context_variables, process_variables, NULL };
static const struct builtin *const functions[] = {
	string_functions,
	memory_functions,
	stack_functions,
	output_functions,
	aggregation_functions,
	process_functions,
	NULL,
};

static const char *const absent[] = {
	"bcopy",       "breakpoint",  "caller",	     "chill",	   "chip",     "cleanpath",
	"commit",      "copyinto",    "copyout",     "copyoutstr", "cpuinfo",  "discard",
	"epid",	       "freopen",     "ftruncate",   "getmajor",   "getminor", "inet_ntoa",
	"inet_ntoa6",  "inet_ntop",   "ipl",	     "json",	   "lgrp",     "llquantize",
	"mutex_owned", "mutex_owner", "panic",	     "print",	   "pset",     "root",
	"setopt",      "speculate",   "speculation", "stackdepth", "stddev",   "strtoll",
	"tracemem",    "ucaller",     "zonename",
};

const struct builtin *builtin_find(const char *name, bool is_function)
{
	for (const struct builtin *const *table = is_function ? functions : variables; *table;
	     table++)
		for (const struct builtin *builtin = *table; builtin->name; builtin++)
			if (strcmp(builtin->name, name) == 0)
				return builtin;
	return NULL;
}

void builtin_list(bool are_functions, string_vector *names)
{
	for (const struct builtin *const *table = are_functions ? functions : variables; *table;
	     table++)
		for (const struct builtin *builtin = *table; builtin->name; builtin++)
			vector_push(names, builtin->name);
}

struct error *builtin_refuse_absent(const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		if (strcmp(absent[i], node->text) == 0)
			return error_at(node->position, E_UNSUPPORTED, "%s%s is not supported",
					node->text, node->kind == NODE_CALL ? "()" : "");
	return NULL;
}

static struct error *check_argument(struct checker *checker, struct node *argument, char letter)
{
	if (letter == '@')
		return check_aggregation_name(checker, argument);
	if (letter == 'n')
		return check_number(checker, argument);
	if (letter == 'c')
		return check_constant(checker, argument);
	TRY(check_value(checker, argument));
	if (letter == 's' && !type_is_text(argument->type))
		return error_at(
			argument->position, E_TYPE,
			"this is of type %s, where a string is needed; copyinstr() reads one from the process",
			argument->type->name);
	return NULL;
}

struct error *check_parameters(struct checker *checker, struct node *node, const char *parameters)
{
	uint32_t least = strcspn(parameters, "|*");
	uint32_t listed = strcspn(parameters, "*") - !!strchr(parameters, '|');
	bool is_open = strchr(parameters, '*');
	if (node->count < least || (node->count > listed && !is_open)) {
		uint32_t bound = node->count < least ? least : listed;
		return error_at(node->position, E_ARGUMENTS, "%s takes %s%u %s%s, not %u",
				node->text,
				least == listed && !is_open ? ""
				: node->count < least	    ? "at least "
							    : "at most ",
				bound, node->kind == NODE_CALL ? "argument" : "subscript",
				bound == 1 ? "" : "s", node->count);
	}
	for (uint32_t i = 0; i < MIN(node->count, listed); i++)
		TRY(check_argument(checker, node->operands[i], parameters[i + (i >= least)]));
	return NULL;
}

struct error *check_builtin(struct checker *checker, struct node *node,
			    const struct builtin *builtin)
{
	if (!checker->clause)
		return error_at(node->position, E_TYPE, "this must be a constant");
	TRY(check_parameters(checker, node, builtin->parameters));
	node->builtin = builtin;
	node->type = builtin->type;
	return builtin->check ? builtin->check(checker, node) : NULL;
}

struct error *check_call(struct checker *checker, struct node *node)
{
	const struct builtin *builtin = builtin_find(node->text, true);
	if (builtin)
		return check_builtin(checker, node, builtin);
	TRY(builtin_refuse_absent(node));
	if (is_aggregating_function(node->text))
		return error_at(
			node->position, E_TYPE,
			"%s() can only be assigned to an aggregation, as in @name = %s(...)",
			node->text, node->text);
	AUTO_VECTOR string_vector names = { 0 };
	builtin_list(true, &names);
	AUTO_FREE char *near = near_names(node->text, &names);
	return error_at(node->position, E_NAME, "there is no function %s()%s%s", node->text,
			near ? "; near names: " : "", near ?: "");
}
