/*
 * A static (USDT) probe says where each of its arguments is with an operand in the CPU's assembly
 * language, such as `%edi` or `-16(%rbp)`. This reads one.
 */
#pragma once

#include "arch/registers.h"

#include <stdbool.h>

struct probe_operand {
	enum {
		PROBE_OPERAND_CONSTANT, /* `number` */
		PROBE_OPERAND_REGISTER, /* `base` */
		PROBE_OPERAND_MEMORY,	/* at base + index * scale + number + symbol */
	} kind;
	uint16_t base, index; /* offsets in struct registers */
	uint8_t scale;	      /* 0 if there is no index */
	int64_t number;
	const char *symbol; /* points into the text, or is NULL */
	size_t symbol_length;
};

/** False if the text has a form or a register that we do not know. */
bool probe_operand_parse(const char *text, struct probe_operand *out);
