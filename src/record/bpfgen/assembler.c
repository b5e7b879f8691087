#include "record/bpfgen/assembler.h"

#include "base/alloc.h"

static void put(struct code *code, struct instruction instruction)
{
	vector_push(&code->instructions, instruction);
}

static struct bpf_insn bits(uint8_t opcode, uint8_t to, uint8_t from, int16_t offset,
			    int32_t number)
{
	return (struct bpf_insn){ opcode, to, from, offset, number };
}

static void put_bits(struct code *code, uint8_t opcode, uint8_t to, uint8_t from, int16_t offset,
		     int32_t number)
{
	put(code, (struct instruction){ .bits = bits(opcode, to, from, offset, number) });
}

void code_fini(struct code *code)
{
	vector_fini(&code->instructions);
}

static bool falls_through(struct bpf_insn instruction)
{
	return instruction.code != (BPF_JMP | BPF_JA) && instruction.code != (BPF_JMP | BPF_EXIT);
}

bool code_finish(struct code *code)
{
	AUTO_FREE bool *is_target = xcalloc(code->last_label + 1, sizeof(bool));
	AUTO_FREE size_t *places = xcalloc(code->last_label + 1, sizeof(size_t));
	bool is_reached = true;
	size_t kept = 0;
	vector_foreach(instruction, &code->instructions) {
		if (instruction->mark) {
			is_reached |= is_target[instruction->mark];
			places[instruction->mark] = kept;
		} else if (is_reached) {
			is_target[instruction->target] = true;
			is_reached = falls_through(instruction->bits);
			code->instructions.items[kept++] = *instruction;
		}
	}
	code->instructions.count = kept;

	for (size_t i = 0; i < kept; i++) {
		struct instruction *jump = &code->instructions.items[i];
		if (!jump->target)
			continue;
		size_t distance = places[jump->target] - (i + 1);
		// The kernel lengthens the code as it inlines helpers.
		if (distance > INT16_MAX / 2)
			return false;
		jump->bits.off = distance;
	}
	return true;
}

label label_new(struct code *code)
{
	return ++code->last_label;
}

void label_put(struct code *code, label here)
{
	put(code, (struct instruction){ .mark = here });
}

void emit_operation(struct code *code, uint8_t operation, enum reg to, enum reg with)
{
	put_bits(code, BPF_ALU64 | BPF_X | operation, to, with, 0, 0);
}

void emit_operation_with(struct code *code, uint8_t operation, enum reg to, int32_t number)
{
	put_bits(code, BPF_ALU64 | operation, to, 0, 0, number);
}

void emit_move(struct code *code, enum reg to, enum reg from)
{
	if (to != from)
		emit_operation(code, BPF_MOV, to, from);
}

static void put_wide(struct code *code, enum reg to, uint8_t kind, uint64_t number, const char *map)
{
	put(code,
	    (struct instruction){ bits(BPF_LD | BPF_DW, to, kind, 0, number), .symbol = map });
	put_bits(code, 0, 0, 0, 0, number >> 32);
}

void emit_number(struct code *code, enum reg to, uint64_t number)
{
	if ((int64_t)number == (int32_t)number)
		emit_operation_with(code, BPF_MOV, to, number);
	else
		put_wide(code, to, 0, number, NULL);
}

void emit_extend(struct code *code, enum reg value, uint32_t size, bool is_signed)
{
	if (size == sizeof(uint64_t))
		return;
	emit_operation_with(code, BPF_LSH, value, 64 - 8 * size);
	emit_operation_with(code, is_signed ? BPF_ARSH : BPF_RSH, value, 64 - 8 * size);
}

void emit_to_big_endian(struct code *code, enum reg value, uint32_t size)
{
	put_bits(code, BPF_ALU | BPF_END | BPF_TO_BE, value, 0, 0, 8 * size);
}

static uint8_t width(uint32_t size)
{
	return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

static struct place within_reach(struct code *code, struct place place)
{
	if (place.offset == (int16_t)place.offset)
		return place;
	emit_address(code, R5, place);
	return (struct place){ R5, 0 };
}

void emit_load(struct code *code, enum reg to, struct place from, uint32_t size)
{
	from = within_reach(code, from);
	put_bits(code, BPF_LDX | BPF_MEM | width(size), to, from.base, from.offset, 0);
}

void emit_store(struct code *code, struct place to, enum reg from, uint32_t size)
{
	to = within_reach(code, to);
	put_bits(code, BPF_STX | BPF_MEM | width(size), to.base, from, to.offset, 0);
}

void emit_store_number(struct code *code, struct place to, int32_t number, uint32_t size)
{
	to = within_reach(code, to);
	put_bits(code, BPF_ST | BPF_MEM | width(size), to.base, 0, to.offset, number);
}

void emit_fetch_add(struct code *code, struct place to, enum reg addend)
{
	to = within_reach(code, to);
	put_bits(code, BPF_STX | BPF_ATOMIC | BPF_DW, to.base, addend, to.offset, BPF_FETCH);
}

void emit_address(struct code *code, enum reg to, struct place place)
{
	emit_move(code, to, place.base);
	if (place.offset)
		emit_operation_with(code, BPF_ADD, to, place.offset);
}

void emit_map(struct code *code, enum reg to, const char *map)
{
	put_wide(code, to, BPF_PSEUDO_MAP_FD, 0, map);
}

void emit_map_value(struct code *code, enum reg to, const char *map, uint32_t offset)
{
	put_wide(code, to, BPF_PSEUDO_MAP_VALUE, (uint64_t)offset << 32, map);
}

void emit_jump(struct code *code, label target)
{
	put(code, (struct instruction){ bits(BPF_JMP | BPF_JA, 0, 0, 0, 0), .target = target });
}

void emit_jump_if(struct code *code, enum reg left, uint8_t condition, enum reg right, label target)
{
	put(code, (struct instruction){ bits(BPF_JMP | BPF_X | condition, left, right, 0, 0),
					.target = target });
}

void emit_jump_if_number(struct code *code, enum reg left, uint8_t condition, int32_t right,
			 label target)
{
	put(code,
	    (struct instruction){ bits(BPF_JMP | condition, left, 0, 0, right), .target = target });
}

void emit_helper(struct code *code, enum bpf_func_id helper)
{
	put_bits(code, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void emit_call(struct code *code, const char *function)
{
	put(code, (struct instruction){ bits(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 0),
					.symbol = function });
}

void emit_return(struct code *code)
{
	emit_number(code, R0, 0);
	put_bits(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}
