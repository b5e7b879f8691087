/* Stacks and symbols. The kernel records raw material, and the reader finds the names. */
#include "record/dlang/builtins/builtin.h"

static const struct type type_kernel_stack = { TYPE_STACK, .name = "stack" };
const struct type type_user_stack = { TYPE_STACK, "ustack", .is_user = true };

void generate_stack(struct generator *generator, const struct type *type, struct place slot)
{
	if (type->is_user)
		CALL_OR_FAULT(generator, "record_user_stack", ADDRESS_OF(slot));
	else
		CALL_OR_FAULT(generator, "record_kernel_stack", ADDRESS_OF(slot),
			      ADDRESS_OF(((struct place){ CONTEXT, 0 })));
}

static struct error *check_stack(struct checker *checker, struct node *node)
{
	const struct script_options *options = &checker->script->options;
	uint64_t usual = node->type->is_user ? options->ustackframes : options->stackframes;
	node->number = node->count && node->operands[0]->number ? node->operands[0]->number : usual;
	checker->script->names_user_code |= node->type->is_user;
	return NULL;
}

static struct error *check_symbol(struct checker *checker, struct node *node)
{
	checker->script->names_user_code |= node->type->is_user;
	return NULL;
}

/* A stack is taken where it is recorded, so anywhere else there is nothing to compute. */
static void generate_address_of(struct generator *generator, const struct node *node,
				struct place to)
{
	(void)to;
	if (node->type->kind == TYPE_SYMBOL)
		generate_number(generator, node->operands[0]);
}

static const struct type kernel_symbol = { TYPE_SYMBOL, "sym", .style = SYMBOL_FUNCTION };
static const struct type kernel_module = { TYPE_SYMBOL, "mod", .style = SYMBOL_MODULE };
static const struct type user_address = { TYPE_SYMBOL, "uaddr", .is_user = true,
					  .style = SYMBOL_EXACT };
static const struct type user_symbol = { TYPE_SYMBOL, "usym", .is_user = true,
					 .style = SYMBOL_FUNCTION };
static const struct type user_module = { TYPE_SYMBOL, "umod", .is_user = true,
					 .style = SYMBOL_MODULE };

const struct builtin stack_functions[] = {
	{ "stack", "|c", &type_kernel_stack, generate_address_of, .check = check_stack },
	{ "ustack", "|cc", &type_user_stack, generate_address_of, .check = check_stack },
	{ "jstack", "|cc", &type_user_stack, generate_address_of, .check = check_stack },
	{ "func", "n", &kernel_symbol, generate_address_of, .check = check_symbol },
	{ "sym", "n", &kernel_symbol, generate_address_of, .check = check_symbol },
	{ "mod", "n", &kernel_module, generate_address_of, .check = check_symbol },
	{ "uaddr", "n", &user_address, generate_address_of, .check = check_symbol },
	{ "ufunc", "n", &user_symbol, generate_address_of, .check = check_symbol },
	{ "usym", "n", &user_symbol, generate_address_of, .check = check_symbol },
	{ "umod", "n", &user_module, generate_address_of, .check = check_symbol },
	{ 0 },
};
