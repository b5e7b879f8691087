#include "symbols/kernel_lookup.h"

#include <bpf/bpf.h>
#include <string.h>

/* The kernel's longest name is 512 bytes. */
#define TEXT_SIZE 640

/* Each map holds one text. The verifier wants a format to be in one that is frozen. */
struct kernel_lookup {
	int format_map, answer_map, program;
};

static const uint32_t only_key;

static int create_map(uint32_t flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
	return bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(only_key), TEXT_SIZE, 1, &options);
}

// clang-format off
#define WITH_NUMBER(operation, to, number) { BPF_ALU64 | (operation), .dst_reg = (to), .imm = (number) }
#define POINT_TO_TEXT(to, map) \
	{ BPF_LD | BPF_DW | BPF_IMM, .dst_reg = (to), .src_reg = BPF_PSEUDO_MAP_VALUE, .imm = (map) }, { 0 }
// clang-format on

/* bpf_snprintf(answer, TEXT_SIZE, format, &address, 8), for the address that is its argument. */
static int load_program(const struct kernel_lookup *lookup)
{
	const struct bpf_insn code[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_1 },
		{ BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .src_reg = BPF_REG_1,
		  .off = -8 },
		POINT_TO_TEXT(BPF_REG_1, lookup->answer_map),
		WITH_NUMBER(BPF_MOV, BPF_REG_2, TEXT_SIZE),
		POINT_TO_TEXT(BPF_REG_3, lookup->format_map),
		{ BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_4, .src_reg = BPF_REG_10 },
		WITH_NUMBER(BPF_ADD, BPF_REG_4, -8),
		WITH_NUMBER(BPF_MOV, BPF_REG_5, 8),
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf },
		{ BPF_JMP | BPF_EXIT, .imm = 0 },
	};
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "name_address", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

struct kernel_lookup *kernel_lookup_open(void)
{
	const char format[TEXT_SIZE] = "%pS";
	AUTO(kernel_lookup_close) struct kernel_lookup *lookup = NEW(struct kernel_lookup);
	*lookup = (struct kernel_lookup){ create_map(BPF_F_RDONLY_PROG), create_map(0), -1 };
	if (bpf_map_update_elem(lookup->format_map, &only_key, format, BPF_ANY) < 0 ||
	    bpf_map_freeze(lookup->format_map) < 0)
		return NULL;
	lookup->program = load_program(lookup);
	return lookup->program < 0 ? NULL : TAKE(lookup);
}

void kernel_lookup_close(struct kernel_lookup *lookup)
{
	auto_close(&lookup->program);
	auto_close(&lookup->answer_map);
	auto_close(&lookup->format_map);
	free(lookup);
}

const char *kernel_lookup_function(const struct kernel_lookup *lookup, struct arena *arena,
				   uint64_t address, uint64_t *offset)
{
	char answer[TEXT_SIZE];
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	if (bpf_prog_test_run_opts(lookup->program, &run) < 0 || (int32_t)run.retval < 0 ||
	    bpf_map_lookup_elem(lookup->answer_map, &only_key, answer) < 0)
		return NULL;
	// It is "NAME+0xOFFSET/0xSIZE", or else the bare address, which must not get into a trace.
	const char *plus = strchr(answer, '+');
	if (!plus)
		return NULL;
	*offset = strtoull(plus + 1, NULL, 16);
	return arena_strndup(arena, answer, plus - answer);
}
