/* What one x86-64 instruction does to the flow of control, as Capstone reads it. */
#pragma once

#include "record/dlang/bpf/shared.h"

#include <stdbool.h>

#define INSTRUCTION_SIZE_LIMIT 15

enum flow {
	FLOW_ONWARD,
	FLOW_PADDING, /* a nop */
	FLOW_CALL,
	FLOW_JUMP, /* perhaps on a condition */
	FLOW_RETURN,
	FLOW_TRAP, /* nothing follows it */
};

struct x86_instruction {
	uint64_t address, end;
	enum flow flow;
	uint8_t condition; /* of a jump: see struct site_entry */
	uint64_t target;   /* of a direct call or jump; otherwise 0 */
	uint64_t operand;  /* the address that it names relative to itself, or 0 */
	struct jump_target target_place;
	bool is_table_jump;   /* it is marked as the jump of a `switch` */
	bool adds_registers;  /* as the instruction before such a jump does */
	bool checks_go_stack; /* it compares with the limit of a goroutine's stack */
};

/** Of the VEX or EVEX prefix that begins with this byte; 0 if it begins neither. */
static inline int vector_prefix_size(uint8_t first)
{
	return first == 0xc5 ? 2 : first == 0xc4 ? 3 : first == 0x62 ? 4 : 0;
}

/** False if the bytes begin with no instruction that we know. */
bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			struct x86_instruction *out);
