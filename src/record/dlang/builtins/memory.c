/* D's functions that read the process's memory, or change a number's byte order. */
#include "record/dlang/builtins/builtin.h"

static void generate_copyinstr(struct generator *generator, const struct node *node,
			       struct place to)
{
	struct operand address = number_operand(generator, node->operands[0]);
	struct operand length = node->count > 1 ? number_operand(generator, node->operands[1])
						: NUMBER(STRSIZE_LIMIT);
	CALL_OR_FAULT(generator, "copy_in_string", ADDRESS_OF(to), address, length);
}

static void generate_copyin(struct generator *generator, const struct node *node, struct place to)
{
	bool is_copy = node->count > 1;
	struct operand address = is_copy ? number_operand(generator, node->operands[0]) : NUMBER(0);
	struct operand size = number_operand(generator, node->operands[is_copy]);
	to = temporary(generator, sizeof(uint64_t));
	CALL_OR_FAULT(generator, "copy_in", ADDRESS_OF(to), address, size, NUMBER(is_copy));
	emit_load(generator->code, R0, to, sizeof(uint64_t));
}

static void generate_mmsgsize(struct generator *generator, const struct node *node, struct place to)
{
	struct operand address = number_operand(generator, node->operands[0]);
	struct operand count = number_operand(generator, node->operands[1]);
	to = temporary(generator, sizeof(uint64_t));
	CALL_OR_FAULT(generator, "sum_message_lengths", ADDRESS_OF(to), address, count);
	emit_load(generator->code, R0, to, sizeof(uint64_t));
}

static void generate_swap(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	generate_number(generator, node->operands[0]);
	emit_to_big_endian(generator->code, R0, node->type->size);
}

const struct builtin memory_functions[] = {
	{ "copyinstr", "n|n", &type_string, .generate = generate_copyinstr },
	{ "copyin", "nn", &type_void_pointer, .generate = generate_copyin },
	{ "alloca", "n", &type_void_pointer, .generate = generate_copyin },
	{ "mmsgsize", "nn", &type_ulong, .generate = generate_mmsgsize },
	{ "htons", "n", &type_ushort, .generate = generate_swap },
	{ "ntohs", "n", &type_ushort, .generate = generate_swap },
	{ "htonl", "n", &type_uint, .generate = generate_swap },
	{ "ntohl", "n", &type_uint, .generate = generate_swap },
	{ "htonll", "n", &type_ulong, .generate = generate_swap },
	{ "ntohll", "n", &type_ulong, .generate = generate_swap },
	{ 0 },
};
