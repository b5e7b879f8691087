#include "record/recorder/drain/copy_steps.h"

#include "base/os/private_paths.h"

#define SHORT_PIECE 64

static struct step step_for(const struct event_type *type, size_t index)
{
	const struct schema_field *field = &type->schema.fields[index];
	struct step step = {
		.offset = type->places[index].offset,
		.size = field->size * (field->shape == SCHEMA_ARRAY ? field->count : 1),
		.is_text = field->is_text,
		.element_size = field->size,
	};
	if (!type->places[index].is_piece) {
		step.kind = STEP_SLOTS;
	} else if (field->shape == SCHEMA_SEQUENCE) {
		step.kind = STEP_SEQUENCE;
		step.length_size = field[-1].size;
		step.length_offset = type->places[index - 1].offset;
	} else {
		step.kind = field->shape == SCHEMA_STRING ? STEP_STRING : STEP_ARRAY;
	}
	return step;
}

struct plan *plan_new(struct arena *arena, const struct event_type *type, uint32_t event_id,
		      bool is_of_kernel)
{
	// A program's own strings are what it chose to record.
	bool has_paths = is_of_kernel ||
			 strcmp(type->schema.name, "lttng_ust_statedump:file_descriptor") == 0;
	struct plan *plan =
		arena_alloc(arena, sizeof(*plan) + type->schema.field_count * sizeof(struct step));
	plan->event_id = event_id;
	plan->slots_size = type->slots_size;
	struct step *last = NULL;
	for (size_t i = 0; i < type->schema.field_count; i++) {
		struct step step = step_for(type, i);
		step.may_be_path = has_paths;
		plan->has_filling |= step.kind != STEP_SLOTS && step.is_text;
		if (last && last->kind == STEP_SLOTS && step.kind == STEP_SLOTS &&
		    last->offset + last->size == step.offset) {
			last->size += step.size;
		} else {
			last = &plan->steps[plan->step_count++];
			*last = step;
		}
	}
	return plan;
}

static uint64_t sequence_size(const struct step *step, const uint8_t *length_bytes)
{
	uint64_t length = 0;
	memcpy(&length, length_bytes, step->length_size);
	return MIN(length, UINT32_MAX) * step->element_size;
}

uint64_t plan_filling(const struct plan *plan, const uint8_t *body)
{
	uint64_t filling = 0;
	for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
		if (step->is_text && step->kind == STEP_ARRAY)
			filling += step->size;
		else if (step->is_text && step->kind == STEP_SEQUENCE)
			filling += sequence_size(step, body + step->length_offset);
	}
	return filling;
}

uint8_t *plan_copy_piece(const struct step *step, uint8_t *to, const uint8_t *piece, uint32_t size,
			 struct plan_tally *tally)
{
	if (size <= SHORT_PIECE)
		copy_loosely(to, piece, size);
	else
		memcpy(to, piece, size);
	if (step->kind == STEP_STRING || step->is_text)
		tally->empty_texts = tally->empty_texts << 1 | (!size || !*to);
	// What was written is checked, not what was read: another thread may have shortened a
	// string.
	if (step->kind == STEP_STRING) {
		size_t length = strnlen((const char *)to, size);
		to += step->may_be_path ? hide_private_paths((char *)to, length) : length;
		*to = '\0';
		return to + 1;
	}

	uint64_t wanted =
		step->kind == STEP_ARRAY ? step->size : sequence_size(step, to - step->length_size);
	if (size == wanted)
		return to + size;
	if (size > wanted || !step->is_text || wanted - size > tally->filling)
		return NULL;
	tally->filling -= wanted - size;
	memset(to + size, 0, wanted - size);
	return to + wanted;
}
