/* Reading x86-64 machine code, with Capstone. See arch/instruction.h. */
#include "arch/instruction.h"

#include "base/compiler.h"
#include "base/error.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define GO_STACK_LIMIT_OFFSET 16 /* in the structure that r14 points to */
#define PLT_STUB_INSTRUCTIONS 3

/* The size of the VEX or EVEX prefix that begins with this byte; 0 if it begins neither. */
static int vector_prefix_size(uint8_t first)
{
	return first == 0xc5 ? 2 : first == 0xc4 ? 3 : first == 0x62 ? 4 : 0;
}

/* The bytes of an operand, from its ModRM byte on. */
static size_t operand_size(const uint8_t *bytes)
{
	unsigned mode = bytes[0] >> 6, base = bytes[0] & 7;
	bool has_index = mode != 3 && base == 4;
	bool is_absolute = mode == 0 && (has_index ? bytes[1] & 7 : base) == 5;
	return 1 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

/*
 * Capstone 4 lacks many AVX-512 instructions, which the C library uses, and those of
 * shadow stacks and protection keys. None of them branches, so only their size matters. Returns 0
 * for any other instruction.
 */
static size_t size_of_newer(const uint8_t *bytes)
{
	static const uint8_t with_immediate[] = { 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6 };
	if (bytes[0] == 0xf3 && (bytes[1] & 0xf8) == 0x48 && bytes[2] == 0x0f &&
	    (bytes[3] == 0x1e || bytes[3] == 0xae))
		return 4 + operand_size(bytes + 4);
	if (bytes[0] == 0x0f && bytes[1] == 0x01 && bytes[2] >= 0xe8)
		return 3;
	size_t prefix_size = vector_prefix_size(*bytes);
	if (!prefix_size)
		return 0;
	unsigned map = *bytes == 0xc5 ? 1 : bytes[1] & (*bytes == 0xc4 ? 0x1f : 7);
	uint8_t opcode = bytes[prefix_size];
	if (map == 0 || map == 4 || map > 6)
		return 0;
	if (map == 1 && opcode == 0x77) // vzeroupper has no operand
		return prefix_size + 1;
	return prefix_size + 1 + operand_size(bytes + prefix_size + 1) +
	       (map == 3 || (map == 1 && memchr(with_immediate, opcode, sizeof(with_immediate))));
}

static uint16_t register_offset(x86_reg name)
{
	static const uint16_t offsets[X86_REG_ENDING] = {
		[X86_REG_RAX] = 1 + REGISTER(ax),  [X86_REG_RBX] = 1 + REGISTER(bx),
		[X86_REG_RCX] = 1 + REGISTER(cx),  [X86_REG_RDX] = 1 + REGISTER(dx),
		[X86_REG_RSI] = 1 + REGISTER(si),  [X86_REG_RDI] = 1 + REGISTER(di),
		[X86_REG_RBP] = 1 + REGISTER(bp),  [X86_REG_RSP] = 1 + REGISTER(sp),
		[X86_REG_R8] = 1 + REGISTER(r8),   [X86_REG_R9] = 1 + REGISTER(r9),
		[X86_REG_R10] = 1 + REGISTER(r10), [X86_REG_R11] = 1 + REGISTER(r11),
		[X86_REG_R12] = 1 + REGISTER(r12), [X86_REG_R13] = 1 + REGISTER(r13),
		[X86_REG_R14] = 1 + REGISTER(r14), [X86_REG_R15] = 1 + REGISTER(r15),
		[X86_REG_RIP] = 1 + REGISTER(ip),
	};
	return offsets[name] - 1; // so any other is NO_REGISTER
}

static struct jump_target place_of(const cs_insn *decoded, const cs_x86_op *operand)
{
	if (operand->type == X86_OP_IMM)
		return (struct jump_target){ REGISTER(ip), NO_REGISTER,
					     .offset = (int64_t)(operand->imm - decoded->address) };
	if (operand->type == X86_OP_REG)
		return (struct jump_target){ register_offset(operand->reg), .index = NO_REGISTER };
	const x86_op_mem *memory = &operand->mem;
	return (struct jump_target){ register_offset(memory->base), register_offset(memory->index),
				     memory->scale, .is_in_memory = true,
				     .offset = memory->disp +
					       (memory->base == X86_REG_RIP ? decoded->size : 0) };
}

static bool is_in_group(const cs_insn *decoded, uint8_t group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static enum flow flow_of(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_NOP:
		return FLOW_PADDING;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		return FLOW_TRAP;
	default:
		return is_in_group(decoded, CS_GRP_JUMP) ||
				       is_in_group(decoded, CS_GRP_BRANCH_RELATIVE)
			       ? FLOW_JUMP
			       : FLOW_ONWARD;
	}
}

static uint8_t condition_of(const cs_insn *decoded)
{
	const uint8_t *opcode = decoded->detail->x86.opcode;
	if (decoded->id == X86_INS_JMP)
		return CONDITION_ALWAYS;
	if (opcode[0] >> 4 == 7)
		return opcode[0] & 0xf;
	return opcode[0] == 0x0f ? opcode[1] & 0xf : CONDITION_UNKNOWN;
}

static void describe(const cs_insn *decoded, struct machine_instruction *out)
{
	const cs_x86 *details = &decoded->detail->x86;
	const cs_x86_op *first = details->operands;
	out->end = decoded->address + decoded->size;
	out->flow = flow_of(decoded);
	for (const cs_x86_op *operand = first; operand < first + details->op_count; operand++) {
		if (operand->type != X86_OP_MEM)
			continue;
		if (operand->mem.base == X86_REG_RIP)
			out->operand = out->end + operand->mem.disp;
		out->checks_go_stack = decoded->id == X86_INS_CMP &&
				       operand->mem.base == X86_REG_R14 &&
				       operand->mem.disp == GO_STACK_LIMIT_OFFSET;
	}
	out->adds_registers = decoded->id == X86_INS_ADD && first[0].type == X86_OP_REG &&
			      first[1].type == X86_OP_REG;
	if ((out->flow != FLOW_JUMP && out->flow != FLOW_CALL) || !details->op_count)
		return;
	out->target = first->type == X86_OP_IMM ? first->imm : 0;
	out->target_place = place_of(decoded, first);
	out->condition = condition_of(decoded);
	out->is_table_jump = !out->target && decoded->bytes[0] == X86_PREFIX_DS; // notrack
}

static struct {
	csh handle;
	cs_insn *decoded; /* NULL until the library is open */
	typeof(cs_disasm_iter) *disassemble;
} capstone;

#define CAPSTONE_FUNCTION(library, name) ((typeof(name) *)dlsym(library, #name))

/* Linking it would add a millisecond to every command, for its tables of every CPU. */
struct error *instruction_decoder_open(void)
{
	if (capstone.decoded)
		return NULL;
	char name[32];
	snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
	void *library = dlopen(name, RTLD_NOW);
	if (!library)
		return error_new(ERROR_FAILED, "reading machine code needs Capstone: %s",
				 dlerror());
	if (CAPSTONE_FUNCTION(library, cs_open)(CS_ARCH_X86, CS_MODE_64, &capstone.handle) !=
	    CS_ERR_OK)
		return error_new(ERROR_FAILED, "%s cannot read the code of x86-64", name);
	CAPSTONE_FUNCTION(library, cs_option)(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
	capstone.disassemble = CAPSTONE_FUNCTION(library, cs_disasm_iter);
	capstone.decoded = CAPSTONE_FUNCTION(library, cs_malloc)(capstone.handle);
	return NULL;
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			struct machine_instruction *out)
{
	AUTO(error_free) struct error *err = instruction_decoder_open();
	if (err)
		return false;
	uint8_t padded[INSTRUCTION_SIZE_LIMIT] = { 0 };
	memcpy(padded, bytes, MIN(size, sizeof(padded)));
	*out = (struct machine_instruction){ .address = address,
					     .end = address + size_of_newer(padded) };
	if (out->end != address)
		return out->end - address <= size;
	if (!capstone.disassemble(capstone.handle, &bytes, &size, &address, capstone.decoded))
		return false;
	describe(capstone.decoded, out);
	return true;
}

/* The jump may come after an endbr64 and, from the linker mold, a load of the stub's number. */
uint64_t plt_stub_slot(const uint8_t bytes[PLT_STUB_SIZE_LIMIT], uint64_t address)
{
	struct machine_instruction instruction = { .end = address };
	for (int i = 0; i < PLT_STUB_INSTRUCTIONS && instruction.flow != FLOW_JUMP; i++) {
		size_t done = instruction.end - address;
		if (!instruction_decode(bytes + done, PLT_STUB_SIZE_LIMIT - done, instruction.end,
					&instruction))
			return 0;
	}
	return instruction.flow == FLOW_JUMP ? instruction.operand : 0;
}

/*
 * Linux 6.1 takes an AVX instruction for the branch that has the same opcode, and so skips it. 7.3
 * is the first that we have seen get it right.
 */
bool instruction_is_misread_by_uprobes(const uint8_t bytes[INSTRUCTION_SIZE_LIMIT])
{
	static const uint8_t branches[] = { 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					    0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff };
	int prefix_size = vector_prefix_size(*bytes);
	uint8_t opcode = bytes[prefix_size];
	return prefix_size && (opcode >> 4 == 7 || memchr(branches, opcode, sizeof(branches)));
}
