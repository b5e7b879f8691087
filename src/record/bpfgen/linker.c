#include "record/bpfgen/linker.h"

#include "base/alloc.h"

#include <assert.h>
#include <bpf/btf.h>
#include <string.h>

struct call {
	size_t at;
	size_t callee;
};

struct linker {
	const struct link_request *request;
	struct linked_program *out;
	VECTOR(struct call) calls;
};

static const char *name_of(const struct link_request *request, size_t function)
{
	const struct btf_type *type =
		btf__type_by_id(request->types, request->functions[function].type_id);
	return btf__name_by_offset(request->types, type->name_off);
}

static size_t function_named(const struct link_request *request, const char *name)
{
	size_t function = 0;
	while (function < request->function_count && strcmp(name_of(request, function), name) != 0)
		function++;
	assert(function < request->function_count);
	return function;
}

static size_t function_at(const struct link_request *request, size_t start)
{
	size_t function = 0;
	while (request->functions[function].insn_off != start)
		function++;
	return function;
}

/* A call, or the address of a callback. */
static bool names_function(struct bpf_insn instruction)
{
	return (instruction.code == (BPF_JMP | BPF_CALL) &&
		instruction.src_reg == BPF_PSEUDO_CALL) ||
	       (instruction.code == (BPF_LD | BPF_DW) && instruction.src_reg == BPF_PSEUDO_FUNC);
}

static void note_call(struct linker *linker, size_t callee)
{
	vector_push(&linker->calls, (struct call){ linker->out->instructions.count, callee });
}

static void append_generated(struct linker *linker, const struct code *code)
{
	const struct link_request *request = linker->request;
	vector_foreach(instruction, &code->instructions) {
		struct bpf_insn bits = instruction->bits;
		if (names_function(bits))
			note_call(linker, function_named(request, instruction->symbol));
		else if (instruction->symbol)
			bits.imm = request->map_fd(request->context, instruction->symbol);
		vector_push(&linker->out->instructions, bits);
	}
}

static void append_function(struct linker *linker, size_t function)
{
	const struct link_request *request = linker->request;
	vector_push(&linker->out->functions,
		    (struct bpf_func_info){ linker->out->instructions.count,
					    request->functions[function].type_id });
	for (size_t i = 0; i < request->replacement_count; i++) {
		if (strcmp(request->replacements[i].name, name_of(request, function)) == 0) {
			append_generated(linker, request->replacements[i].code);
			return;
		}
	}
	size_t end = function + 1 < request->function_count
			     ? request->functions[function + 1].insn_off
			     : request->instruction_count;
	for (size_t at = request->functions[function].insn_off; at < end; at++) {
		struct bpf_insn bits = request->instructions[at];
		if (names_function(bits))
			note_call(linker, function_at(request, at + 1 + bits.imm));
		vector_push(&linker->out->instructions, bits);
	}
}

void program_link(const struct link_request *request, struct linked_program *out)
{
	struct linker linker = { .request = request, .out = out };
	AUTO_FREE size_t *starts = xcalloc(request->function_count, sizeof(size_t));
	out->instructions.count = out->functions.count = 0;
	append_function(&linker, 0);
	for (size_t i = 0; i < linker.calls.count; i++) {
		struct call call = linker.calls.items[i];
		if (!starts[call.callee]) {
			starts[call.callee] = out->instructions.count;
			append_function(&linker, call.callee);
		}
		out->instructions.items[call.at].imm = starts[call.callee] - (call.at + 1);
	}
	vector_fini(&linker.calls);
}

void linked_program_fini(struct linked_program *program)
{
	vector_fini(&program->instructions);
	vector_fini(&program->functions);
}
