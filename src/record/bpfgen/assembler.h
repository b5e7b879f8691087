/*
 * An assembler for BPF, which builds one function an instruction at a time. Jumps go to labels, and
 * only forwards. Calls and maps are known by name until linker.h puts the function into a program.
 */
#pragma once

#include "base/vector.h"

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

/* R0 holds results, R1 to R5 arguments, and R6 to R9 outlive calls. */
enum reg {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	R6,
	R7,
	R8,
	R9
};

/* The number of a place to jump to. It is never 0. */
typedef uint32_t label;

struct instruction {
	struct bpf_insn bits;
	label target;
	label mark;	    /* if set, this is no instruction, but a label's place */
	const char *symbol; /* the function or map that it names */
};

/* A zeroed one is empty. */
struct code {
	VECTOR(struct instruction) instructions;
	label last_label;
};

/* Memory at any distance from a register. */
struct place {
	enum reg base;
	int32_t offset;
};

static inline struct place place_plus(struct place place, int32_t offset)
{
	return (struct place){ place.base, place.offset + offset };
}

void code_fini(struct code *code);

/**
 * Remove unreachable code, which the verifier refuses, and resolve the jumps. Returns false if one
 * is too long.
 */
bool code_finish(struct code *code);

label label_new(struct code *code);
void label_put(struct code *code, label here);

/* `operation` is BPF_ADD or the like, and `condition` BPF_JEQ or the like. All are of 64 bits. */
void emit_operation(struct code *code, uint8_t operation, enum reg to, enum reg with);
void emit_operation_with(struct code *code, uint8_t operation, enum reg to, int32_t number);
void emit_move(struct code *code, enum reg to, enum reg from);
void emit_number(struct code *code, enum reg to, uint64_t number);

/** Keep the low `size` bytes, and fill the rest with zeros or the sign. */
void emit_extend(struct code *code, enum reg value, uint32_t size, bool is_signed);
void emit_to_big_endian(struct code *code, enum reg value, uint32_t size);

/* For a distant place, these use R5. Sizes are 1, 2, 4 or 8. */
void emit_load(struct code *code, enum reg to, struct place from, uint32_t size);
void emit_store(struct code *code, struct place to, enum reg from, uint32_t size);
void emit_store_number(struct code *code, struct place to, int32_t number, uint32_t size);
/** Add atomically, and leave the old value in `addend`. */
void emit_fetch_add(struct code *code, struct place to, enum reg addend);

void emit_address(struct code *code, enum reg to, struct place place);
void emit_map(struct code *code, enum reg to, const char *map);
/** The address of a byte in an array map of one element. */
void emit_map_value(struct code *code, enum reg to, const char *map, uint32_t offset);

void emit_jump(struct code *code, label target);
void emit_jump_if(struct code *code, enum reg left, uint8_t condition, enum reg right,
		  label target);
void emit_jump_if_number(struct code *code, enum reg left, uint8_t condition, int32_t right,
			 label target);

void emit_helper(struct code *code, enum bpf_func_id helper);
void emit_call(struct code *code, const char *function);
/** Return 0 from the function. */
void emit_return(struct code *code);
