/*
 * Puts generated functions into a program that was written in C, in place of its stubs. They may
 * call whatever the stubs did. Functions that are then unused are left out, since the verifier
 * would spend time on them, or refuse them.
 */
#pragma once

#include "record/bpfgen/assembler.h"

struct btf;

struct replacement {
	const char *name;
	const struct code *code; /* finished */
};

struct link_request {
	/* The program, as libbpf is about to load it. */
	const struct bpf_insn *instructions;
	size_t instruction_count;
	const struct bpf_func_info *functions;
	size_t function_count;
	const struct btf *types;

	const struct replacement *replacements;
	size_t replacement_count;
	int (*map_fd)(void *context, const char *name);
	void *context;
};

struct linked_program {
	VECTOR(struct bpf_insn) instructions;
	VECTOR(struct bpf_func_info) functions;
};

/** Replaces what `out` held. */
void program_link(const struct link_request *request, struct linked_program *out);
void linked_program_fini(struct linked_program *program);
