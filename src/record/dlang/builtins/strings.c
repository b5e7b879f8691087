/* D's functions on strings. bpf/strings.h does their work. */
#include "record/dlang/builtins/builtin.h"

#include <string.h>

/* As in the runtime's path_part() and string_find(). */
enum {
	FIRST_OR_NAME,
	LAST_OR_FOLDER
};

#define DIGITS_OF_A_LONG 21
#define TOKENS_VARIABLE "(what strtok splits)"

static struct error *check_no_longer(struct checker *checker, struct node *node)
{
	(void)checker;
	node->capacity = MAX(node->operands[0]->capacity, sizeof("."));
	return NULL;
}

static struct error *check_join(struct checker *checker, struct node *node)
{
	(void)checker;
	node->capacity = node->operands[0]->capacity + node->operands[1]->capacity - 1;
	return NULL;
}

static struct error *check_digits(struct checker *checker, struct node *node)
{
	(void)checker;
	node->capacity = DIGITS_OF_A_LONG;
	return NULL;
}

/* The runtime's function takes the result's place, if it is a string, and then the arguments. */
static void generate_plain(struct generator *generator, const struct node *node, struct place to)
{
	struct operand operands[3] = { ADDRESS_OF(to) };
	size_t count = node->type->kind == TYPE_STRING;
	for (uint32_t i = 0; i < node->count; i++)
		operands[count++] = node->builtin->parameters[i] == 's'
					    ? string_operand(generator, node->operands[i])
					    : number_operand(generator, node->operands[i]);
	load_operands(generator, operands, count);
	emit_call(generator->code, node->builtin->runtime);
}

static void generate_path_part(struct generator *generator, const struct node *node,
			       struct place to)
{
	struct operand path = string_operand(generator, node->operands[0]);
	CALL(generator, "path_part", THE_WORKSPACE, ADDRESS_OF(to), path,
	     NUMBER(node->builtin->detail));
}

static void generate_substr(struct generator *generator, const struct node *node, struct place to)
{
	struct operand text = string_operand(generator, node->operands[0]);
	struct operand start = number_operand(generator, node->operands[1]);
	struct operand length =
		node->count > 2 ? number_operand(generator, node->operands[2]) : NUMBER(INT32_MAX);
	CALL(generator, "string_part", ADDRESS_OF(to), text, start, length);
}

/* For index() and rindex() the result is where; for the others, the string from there on. */
static void generate_search(struct generator *generator, const struct node *node, struct place to)
{
	struct code *code = generator->code;
	struct operand text = string_operand(generator, node->operands[0]), wanted;
	if (node->builtin->parameters[1] == 's') {
		wanted = string_operand(generator, node->operands[1]);
	} else {
		generate_number(generator, node->operands[1]);
		generate_conversion(generator, &type_long, &type_uchar);
		wanted = ADDRESS_OF(keep(generator));
	}
	CALL(generator, "string_find", THE_WORKSPACE, text, wanted, NUMBER(node->builtin->detail));
	if (node->type->kind != TYPE_STRING)
		return;
	// Not found is then far past the end.
	generate_conversion(generator, &type_long, &type_uint);
	emit_move(code, R3, R0);
	LOAD_ARGUMENTS(generator, ADDRESS_OF(to), text);
	emit_number(code, R4, INT32_MAX);
	emit_call(code, "string_part");
}

/* The string being split is kept in a clause-local variable that no script can name. */
static struct error *check_strtok(struct checker *checker, struct node *node)
{
	if (!node_is_text(node->operands[0]))
		return error_at(node->operands[0]->position, E_TYPE,
				"strtok() splits a string, or with NULL goes on with the last");
	struct variable model = { TOKENS_VARIABLE, SCOPE_CLAUSE, .type = &type_string };
	return variable_declare(checker->script, &model, node->position);
}

static void generate_strtok(struct generator *generator, const struct node *node, struct place to)
{
	const struct variable *variable = map_get(&generator->script->variables[SCOPE_CLAUSE],
						  TOKENS_VARIABLE, strlen(TOKENS_VARIABLE));
	struct place tokens = { LOCALS, variable->offset };
	struct operand separators = string_operand(generator, node->operands[1]);
	if (!node_is_zero(node->operands[0])) {
		struct operand text = string_operand(generator, node->operands[0]);
		generate_copy(generator, tokens, text.place, node->operands[0]->capacity);
		emit_store_number(generator->code, IN_WORKSPACE(next_token), 0, sizeof(uint32_t));
	}
	CALL(generator, "string_token", THE_WORKSPACE, ADDRESS_OF(to), ADDRESS_OF(tokens),
	     separators);
}

const struct builtin string_functions[] = {
	{ "strtok", "vs", &type_string, generate_strtok, .check = check_strtok },
	{ "strlen", "s", &type_ulong, generate_plain, .runtime = "string_length" },
	{ "strjoin", "ss", &type_string, generate_plain, check_join, .runtime = "string_join" },
	{ "toupper", "s", &type_string, generate_plain, check_no_longer,
	  .runtime = "string_upper" },
	{ "tolower", "s", &type_string, generate_plain, check_no_longer,
	  .runtime = "string_lower" },
	{ "lltostr", "n", &type_string, generate_plain, check_digits,
	  .runtime = "string_of_number" },
	{ "basename", "s", &type_string, generate_path_part, check_no_longer,
	  .detail = FIRST_OR_NAME },
	{ "dirname", "s", &type_string, generate_path_part, check_no_longer,
	  .detail = LAST_OR_FOLDER },
	{ "substr", "sn|n", &type_string, generate_substr, .check = check_no_longer },
	{ "index", "ss", &type_int, generate_search, .detail = FIRST_OR_NAME },
	{ "rindex", "ss", &type_int, generate_search, .detail = LAST_OR_FOLDER },
	{ "strstr", "ss", &type_string, generate_search, check_no_longer, .detail = FIRST_OR_NAME },
	{ "strchr", "sn", &type_string, generate_search, check_no_longer, .detail = FIRST_OR_NAME },
	{ "strrchr", "sn", &type_string, generate_search, check_no_longer,
	  .detail = LAST_OR_FOLDER },
	{ 0 },
};
