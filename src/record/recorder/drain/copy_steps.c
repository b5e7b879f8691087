#include "record/recorder/drain/copy_steps.h"

#define SHORT_PIECE 64

static struct copy_step step_for(const struct event_type *type, size_t index)
{
	const struct schema_field *field = &type->schema.fields[index];
	struct copy_step step = {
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

struct copy_steps *copy_steps_new(struct arena *arena, const struct event_type *type,
				  uint32_t event_id, bool is_of_kernel)
{
	// A program's own strings are what it chose to record.
	bool has_paths = is_of_kernel ||
			 strcmp(type->schema.name, "lttng_ust_statedump:file_descriptor") == 0;
	struct copy_steps *steps = arena_alloc(
		arena, sizeof(*steps) + (type->schema.field_count + 1) * sizeof(struct copy_step));
	steps->event_id = event_id;
	steps->slots_size = type->slots_size;
	struct copy_step *last = NULL;
	for (size_t i = 0; i < type->schema.field_count; i++) {
		struct copy_step step = step_for(type, i);
		step.may_be_path = has_paths;
		steps->has_padding |= step.kind != STEP_SLOTS && step.is_text;
		if (last && last->kind == STEP_SLOTS && step.kind == STEP_SLOTS &&
		    last->offset + last->size == step.offset) {
			last->size += step.size;
		} else {
			last = &steps->items[steps->count++];
			*last = step;
		}
	}
	steps->is_short = steps->count == 1 || steps->count == 2;
	for (size_t i = 0; i < steps->count; i++)
		steps->is_short &= steps->items[i].kind == STEP_SLOTS && steps->items[i].size <= 16;
	return steps;
}

static uint64_t sequence_size(const struct copy_step *step, const uint8_t *length_bytes)
{
	uint64_t length = 0;
	memcpy(&length, length_bytes, step->length_size);
	return MIN(length, UINT32_MAX) * step->element_size;
}

uint64_t copy_steps_padding(const struct copy_steps *steps, const uint8_t *body)
{
	uint64_t padding = 0;
	for (const struct copy_step *step = steps->items; step < steps->items + steps->count;
	     step++) {
		if (step->is_text && step->kind == STEP_ARRAY)
			padding += step->size;
		else if (step->is_text && step->kind == STEP_SEQUENCE)
			padding += sequence_size(step, body + step->length_offset);
	}
	return padding;
}

uint8_t *copy_elements(const struct copy_step *step, uint8_t *to, const uint8_t *piece,
		       uint32_t size, struct copy_state *state)
{
	if (size <= SHORT_PIECE)
		copy_in_words(to, piece, size);
	else
		memcpy(to, piece, size);
	if (step->is_text)
		state->empty_texts = state->empty_texts << 1 | (!size || !*to);

	uint64_t wanted =
		step->kind == STEP_ARRAY ? step->size : sequence_size(step, to - step->length_size);
	if (size == wanted)
		return to + size;
	if (size > wanted || !step->is_text || wanted - size > state->padding)
		return NULL;
	state->padding -= wanted - size;
	memset(to + size, 0, wanted - size);
	return to + wanted;
}
