/*
 * Generates one BPF function for each hook from the checked clauses. A number is computed into R0,
 * and a string into a given place. Everything else lives in the workspace (see bpf/shared.h) and
 * not on BPF's stack, which is small, and whose contents the verifier would follow down every path.
 */
#pragma once

#include "record/dlang/program.h"

#define CONTEXT R6
#define WORKSPACE R7
#define LOCALS R8
#define PROBE R9

#define IN_WORKSPACE(member) ((struct place){ WORKSPACE, offsetof(struct workspace, member) })
#define IN_PROBE(member) ((struct place){ PROBE, offsetof(struct probe_entry, member) })

#define GLOBALS_MAP "globals"

struct generator {
	struct script *script;
	struct code *code;
	enum hook hook;
	const struct clause *clause;
	label fault;	       /* where to jump after noting a fault in the workspace */
	uint32_t top, highest; /* of the temporaries */
};

struct error *generate_script(struct script *script);

void generate_effect(struct generator *generator, const struct node *node);
void generate_number(struct generator *generator, const struct node *node);
/** Writes up to node->capacity bytes, and nothing after the NUL. */
void generate_string(struct generator *generator, const struct node *node, struct place to);
/** Jump if the node's truth is as given. */
void generate_branch(struct generator *generator, const struct node *node, bool truth,
		     label target);

/** From R0 and R1, which hold the values of the node's operands, to R0. */
void generate_operation(struct generator *generator, const struct node *node);
/** Compute the address of an element or a member in memory. */
void generate_address(struct generator *generator, const struct node *node);
void generate_conversion(struct generator *generator, const struct type *from,
			 const struct type *to);

/* For a number, `to` is unused. */
void generate_variable(struct generator *generator, const struct node *node, struct place to);
void generate_assignment(struct generator *generator, const struct node *node, struct place to);

/** Put the node's operands into a new temporary, after `header_size` bytes. */
struct place generate_keys(struct generator *generator, const struct node *node,
			   const struct tuple *keys, uint32_t header_size);

/** The name of the hash map for entries of this shape, which is added if it is new. */
const char *pool_for(struct script *script, struct pool shape);

/** Room in the workspace that lasts until the end of the statement. */
struct place temporary(struct generator *generator, uint32_t size);
/** Put R0 in a temporary. */
struct place keep(struct generator *generator);

/* An argument for a call. */
struct operand {
	enum {
		OPERAND_NUMBER,
		OPERAND_VALUE,
		OPERAND_ADDRESS
	} kind;
	uint64_t number;
	struct place place;
};

#define NUMBER(value) ((struct operand){ OPERAND_NUMBER, .number = (value) })
#define VALUE_AT(where) ((struct operand){ OPERAND_VALUE, .place = (where) })
#define ADDRESS_OF(where) ((struct operand){ OPERAND_ADDRESS, .place = (where) })
#define THE_WORKSPACE ADDRESS_OF(((struct place){ WORKSPACE, 0 }))

/* These compute the node now, for use later. */
struct operand number_operand(struct generator *generator, const struct node *node);
struct operand string_operand(struct generator *generator, const struct node *node);

void load_operand(struct generator *generator, enum reg to, struct operand operand);
void load_operands(struct generator *generator, const struct operand *operands, size_t count);

/* Operands that generate code are best computed beforehand: C gives them no order. */
#define LOAD_ARGUMENTS(generator, ...)                              \
	load_operands(generator, (struct operand[]){ __VA_ARGS__ }, \
		      sizeof((struct operand[]){ __VA_ARGS__ }) / sizeof(struct operand))

/** Call a function of the runtime, in bpf/. */
#define CALL(generator, function, ...) \
	(LOAD_ARGUMENTS(generator, __VA_ARGS__), emit_call((generator)->code, function))

/** The same, for one that takes the workspace first, and can fault. */
#define CALL_OR_FAULT(generator, function, ...)                 \
	(CALL(generator, function, THE_WORKSPACE, __VA_ARGS__), \
	 emit_jump_if_number((generator)->code, R0, BPF_JNE, 0, (generator)->fault))

/** Read a number of the type from the kernel's memory, into R0. */
void generate_read(struct generator *generator, struct place address, const struct type *type);
void generate_copy(struct generator *generator, struct place to, struct place from,
		   uint32_t capacity);
void generate_fault(struct generator *generator, enum fault fault);
/** Call a helper on a map. The caller sets any further arguments, in R3 and R4. */
void generate_map_call(struct generator *generator, enum bpf_func_id helper, const char *map,
		       struct place key);
