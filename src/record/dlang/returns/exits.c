#include "record/dlang/returns/exits.h"

#include "arch/registers.h"
#include "symbols/code_file.h"

#include <string.h>

#define FUNCTION_SIZE_LIMIT (16 << 20)

/* What is known of a byte. */
enum mark {
	MARK_START = 1 << 0, /* of an instruction */
	MARK_INSIDE = 1 << 1,
	MARK_NAMED = 1 << 2, /* by an operand, as data would be */
};

struct part {
	struct code_range range;
	uint8_t *bytes, *marks;
};

struct walk {
	const struct probed_file *file;
	struct arena *arena;
	struct function_exits *exits;
	struct part parts[FUNCTION_PARTS];
	VECTOR(uint64_t) waiting;
	bool has_calls, has_computed_jumps;
	bool is_guessing, has_guessed_wrong;
};

static struct part *part_at(struct walk *walk, uint64_t address)
{
	for (int i = 0; i < FUNCTION_PARTS; i++)
		if (range_holds(walk->parts[i].range, address))
			return &walk->parts[i];
	return NULL;
}

static bool read_part(struct walk *walk, struct code_range range, struct part *part)
{
	if (!range.size || range.size > FUNCTION_SIZE_LIMIT ||
	    range.start > UINT64_MAX - FUNCTION_SIZE_LIMIT)
		return false;
	uint8_t *bytes = arena_alloc(walk->arena, 2 * range.size);
	if (!file_read_code(walk->file, range, bytes))
		return false;
	*part = (struct part){ range, bytes, memset(bytes + range.size, 0, range.size) };
	return true;
}

static bool decode_in(const struct part *part, uint64_t address, struct machine_instruction *out)
{
	uint64_t offset = address - part->range.start;
	return offset < part->range.size &&
	       instruction_decode(part->bytes + offset, part->range.size - offset, address, out);
}

static void mark_partial(struct walk *walk)
{
	walk->exits->is_partial = true;
	walk->has_guessed_wrong |= walk->is_guessing;
}

/* Whether the unwind tables say that the return address is not on top of the stack. */
static bool has_frame_at(struct walk *walk, uint64_t address)
{
	const struct code_file *code = walk->file->code;
	const struct unwind_rule *rule = code ? code_file_rule(code, walk->arena, address) : NULL;
	return rule && unwind_rule_has_frame(rule);
}

static bool jumps_back(struct walk *walk, struct code_range range)
{
	struct code_range own = walk->parts[0].range;
	struct part part;
	struct machine_instruction instruction = { .end = range.start };
	if (!read_part(walk, range, &part))
		return false;
	while (decode_in(&part, instruction.end, &instruction))
		if (instruction.flow == FLOW_JUMP && instruction.target != own.start &&
		    range_holds(own, instruction.target))
			return true;
	return false;
}

static bool add_cold_part(struct walk *walk, struct code_range range)
{
	return !walk->parts[1].range.size && !part_at(walk, range.start) &&
	       read_part(walk, range, &walk->parts[1]);
}

/*
 * A stripped file does not name cold parts. But no real function begins with a frame in place, or
 * jumps into the middle of ours.
 */
static bool adopt_if_cold(struct walk *walk, uint64_t target)
{
	const char *name;
	struct code_range range = file_function_at(walk->file, target, &name);
	bool is_cold = name ? is_cold_part(name)
			    : !file_import_of_stub(walk->file, target).slot &&
				       (has_frame_at(walk, target) || jumps_back(walk, range));
	return is_cold && add_cold_part(walk, range);
}

static void take_jump(struct walk *walk, const struct machine_instruction *jump,
		      const struct machine_instruction *before)
{
	if (!jump->target) {
		walk->has_computed_jumps = true;
		bool adds_table_entry = before->adds_registers && !jump->target_place.is_in_memory;
		if (!jump->is_table_jump && !adds_table_entry && !has_frame_at(walk, jump->address))
			vector_push(&walk->exits->instructions, *jump);
	} else if (part_at(walk, jump->target) || adopt_if_cold(walk, jump->target)) {
		vector_push(&walk->waiting, jump->target);
	} else if (jump->condition == CONDITION_UNKNOWN ||
		   (has_frame_at(walk, jump->address) && has_frame_at(walk, jump->target) &&
		    !file_import_of_stub(walk->file, jump->target).slot)) {
		mark_partial(walk);
	} else {
		vector_push(&walk->exits->instructions, *jump);
	}
}

/* Assembly may run on into the next function, which is as if its last instruction jumped there. */
static void run_off_end(struct walk *walk, struct machine_instruction last)
{
	if (last.flow == FLOW_CALL || has_frame_at(walk, last.address) ||
	    (last.flow == FLOW_PADDING && walk->is_guessing))
		return;
	last.condition = last.flow == FLOW_JUMP ? last.condition ^ 1 : CONDITION_ALWAYS;
	last.flow = FLOW_JUMP;
	last.target = last.end;
	last.target_place = (struct jump_target){ REGISTER(ip), NO_REGISTER,
						  .offset = (int64_t)(last.end - last.address) };
	vector_push(&walk->exits->instructions, last);
}

/* Code may jump over a `lock` prefix, but a guess must not overlap anything. */
static bool mark_instruction(struct walk *walk, struct part *part,
			     const struct machine_instruction *instruction)
{
	uint8_t *marks = part->marks + (instruction->address - part->range.start);
	size_t size = instruction->end - instruction->address;
	for (size_t i = 0; i < size && walk->is_guessing; i++)
		if (marks[i])
			return false;
	for (size_t i = 0; i < size; i++)
		marks[i] |= i ? MARK_INSIDE : MARK_START;
	struct part *named = part_at(walk, instruction->operand);
	if (named)
		named->marks[instruction->operand - named->range.start] |= MARK_NAMED;
	return true;
}

/* Returns whether control can go on to the next. */
static bool take_instruction(struct walk *walk, const struct machine_instruction *instruction,
			     const struct machine_instruction *before)
{
	switch (instruction->flow) {
	case FLOW_RETURN:
		if (walk->is_guessing && has_frame_at(walk, instruction->address))
			mark_partial(walk);
		vector_push(&walk->exits->instructions, *instruction);
		return false;
	case FLOW_JUMP:
		take_jump(walk, instruction, before);
		return instruction->condition != CONDITION_ALWAYS;
	case FLOW_CALL:
		// A retpoline calls into itself, and then a `ret` is not what it seems.
		if (range_holds(walk->parts[0].range, instruction->target) &&
		    instruction->target != walk->parts[0].range.start) {
			mark_partial(walk);
			return false;
		}
		walk->has_calls = true;
		return true;
	default:
		return instruction->flow != FLOW_TRAP;
	}
}

static void walk_straight(struct walk *walk, uint64_t address)
{
	struct part *part = part_at(walk, address);
	struct machine_instruction instruction, before = { 0 };
	for (; !(part->marks[address - part->range.start] & MARK_START); address = before.end) {
		if (!decode_in(part, address, &instruction) ||
		    !mark_instruction(walk, part, &instruction)) {
			mark_partial(walk);
			return;
		}
		if (!take_instruction(walk, &instruction, &before))
			return;
		if (!range_holds(part->range, instruction.end)) {
			run_off_end(walk, instruction);
			return;
		}
		before = instruction;
	}
}

static void walk_from(struct walk *walk, uint64_t address)
{
	vector_push(&walk->waiting, address);
	while (walk->waiting.count)
		walk_straight(walk, walk->waiting.items[--walk->waiting.count]);
}

/*
 * Guesses at the code that no direct jump leads to: the cases of a `switch`, and exception
 * handlers.
 */
static void guess_the_rest(struct walk *walk)
{
	size_t sure_count = walk->exits->instructions.count;
	walk->is_guessing = true;
	for (const struct part *part = walk->parts; part < walk->parts + FUNCTION_PARTS; part++)
		for (size_t i = 0; i < part->range.size && !walk->has_guessed_wrong; i++)
			if (!(part->marks[i] & (MARK_START | MARK_INSIDE)))
				walk_from(walk, part->range.start + i);
	if (walk->has_guessed_wrong)
		walk->exits->instructions.count = sure_count;
}

static void drop_overlapped(struct walk *walk)
{
	size_t kept = 0;
	vector_foreach(exit, &walk->exits->instructions) {
		const struct part *part = part_at(walk, exit->address);
		if (part->marks[exit->address - part->range.start] & MARK_INSIDE)
			mark_partial(walk);
		else
			walk->exits->instructions.items[kept++] = *exit;
	}
	walk->exits->instructions.count = kept;
}

void function_exits_find(const struct probed_file *file, uint64_t entry, struct function_exits *out)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct walk walk = { file, arena, .exits = out };
	const char *name;
	*out = (struct function_exits){ 0 };
	struct code_range range = file_function_at(file, entry, &name);
	if (!read_part(&walk, range.size ? range : file_room_of_function(file, entry),
		       walk.parts)) {
		out->is_partial = true;
		return;
	}
	walk_from(&walk, entry);
	if (walk.has_computed_jumps && name && !walk.parts[1].range.size)
		add_cold_part(&walk, file_cold_part(file, name));
	// Where the function ends is not known, what follows its code may be anything.
	if (!range.size)
		out->is_partial |= walk.has_computed_jumps;
	else if (walk.has_calls || walk.has_computed_jumps)
		guess_the_rest(&walk);
	drop_overlapped(&walk);
	for (int i = 0; i < FUNCTION_PARTS; i++)
		out->parts[i] = walk.parts[i].range;
	vector_fini(&walk.waiting);
}

void function_exits_fini(struct function_exits *exits)
{
	vector_fini(&exits->instructions);
}
