/*
 * What one machine instruction does to the flow of control. record/dlang/returns/ follows that flow
 * to find where a function returns. BPF programs use this file too.
 */
#pragma once

#include "arch/registers.h"

#include <stdbool.h>

/* No CPU has a longer instruction. */
#define INSTRUCTION_SIZE_LIMIT 15

enum flow {
	FLOW_ONWARD,
	FLOW_PADDING, /* a nop */
	FLOW_CALL,
	FLOW_JUMP, /* perhaps on a condition */
	FLOW_RETURN,
	FLOW_TRAP, /* nothing follows it */
};

/* A CPU's own conditions are 0 to 15. Flipping the lowest bit of a condition gives its opposite. */
enum {
	CONDITION_ALWAYS = 16,
	CONDITION_UNKNOWN = 18,
};

/** A jump goes to base + index * scale + offset, or to the address that is stored there. */
struct jump_target {
	uint16_t base, index; /* each is the offset of a register, or NO_REGISTER */
	uint8_t scale, is_in_memory;
	int64_t offset;
};

struct machine_instruction {
	uint64_t address, end;
	enum flow flow;
	uint8_t condition; /* of a jump */
	uint64_t target;   /* of a direct call or jump; otherwise 0 */
	uint64_t operand;  /* the address that it names relative to itself, or 0 */
	struct jump_target target_place;
	bool is_table_jump;   /* it is marked as the jump of a `switch` */
	bool adds_registers;  /* as the instruction before such a jump does */
	bool checks_go_stack; /* it compares with the limit of a goroutine's stack */
};

struct error;

/** Load the library that decodes. The others do so too, but cannot say why they could not. */
struct error *instruction_decoder_open(void);

/** False if the bytes begin with no instruction that we know. For one thread only. */
bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			struct machine_instruction *out);

/** The address of the slot that a stub of the procedure linkage table (PLT) jumps through, or 0. */
#define PLT_STUB_SIZE_LIMIT 32
uint64_t plt_stub_slot(const uint8_t bytes[PLT_STUB_SIZE_LIMIT], uint64_t address);

/** Whether a uprobe on this instruction would corrupt the program, in Linux before 7.3. */
bool instruction_is_misread_by_uprobes(const uint8_t bytes[INSTRUCTION_SIZE_LIMIT]);
