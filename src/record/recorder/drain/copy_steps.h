/*
 * Copy steps turn the body of a record into a CTF payload. They are worked out once for each class:
 * one step for each run of adjacent slots, and one for each piece. Every size is checked, since the
 * bytes come from shared memory and may change while we read them.
 */
#pragma once

#include "arch/byte_block.h"
#include "base/compiler.h"
#include "base/os/private_paths.h"
#include "record/kernel/events/event_type.h"

#include <string.h>

enum copy_step_kind {
	STEP_SLOTS,
	STEP_STRING,
	STEP_ARRAY,
	STEP_SEQUENCE,
};

struct copy_step {
	uint8_t kind;
	uint8_t is_text;     /* a short piece is filled out with NULs */
	uint8_t may_be_path; /* a path of our private files in it must be hidden */
	uint8_t element_size;
	uint8_t length_size; /* of a sequence's length, which is the last thing written before it */
	uint32_t offset;
	uint32_t size;		/* of the slots or the array */
	uint32_t length_offset; /* of a sequence's length */
};

struct copy_steps {
	uint32_t event_id;
	uint32_t slots_size;
	bool has_padding;
	/* One or two runs of slots, of at most a word each. With one, an empty step follows it. */
	bool is_short;
	size_t count;
	struct copy_step items[];
};

struct copy_steps *copy_steps_new(struct arena *arena, const struct event_type *type,
				  uint32_t event_id, bool is_of_kernel);

/** How many NULs may be needed to fill out short texts, beyond the size of the record's body. */
uint64_t copy_steps_padding(const struct copy_steps *steps, const uint8_t *body);

/** Copy in whole 16-byte words, so up to 15 bytes too many. Returns the true end. */
static ALWAYS_INLINE uint8_t *copy_in_words(uint8_t *to, const uint8_t *from, size_t size)
{
	for (size_t done = 0; done < size; done += 16) {
		memcpy(to + done, from + done, 16);
		__asm__(""); // or the compiler makes this loop a call to memcpy
	}
	return to + size;
}

/** copy_steps_run() for steps that are short, with no loop. It may write a word too many. */
static ALWAYS_INLINE uint8_t *copy_short_steps(const struct copy_steps *steps, uint8_t *to,
					       const uint8_t *body)
{
	const struct copy_step *first = &steps->items[0], *second = &steps->items[1];
	uint8_t *middle = to + first->size, *end = middle + second->size;
	const uint8_t *rest = body + second->offset;
	memcpy(to, body + first->offset, 16);
	memcpy(middle, rest, 16);
	return end;
}

struct copy_state {
	uint64_t padding;     /* how much of it is left */
	uint32_t empty_texts; /* a bit for each of the last 32 texts written, set if it was empty */
};

uint8_t *copy_elements(const struct copy_step *step, uint8_t *to, const uint8_t *piece,
		       uint32_t size, struct copy_state *state);

/* What is copied is measured, since the program may have shortened the string meanwhile. */
static ALWAYS_INLINE uint8_t *copy_string(const struct copy_step *step, uint8_t *to,
					  const uint8_t *piece, uint32_t size,
					  struct copy_state *state)
{
	size_t length = 0;
	uint32_t ends = 0;
	for (; !ends && length < size; length += ends ? __builtin_ctz(ends) : 16) {
		byte_block block = byte_block_load(piece + length);
		memcpy(to + length, &block, sizeof(block));
		ends = byte_block_bits((byte_block)(block == 0));
	}
	length = MIN(length, size);
	state->empty_texts = state->empty_texts << 1 | !length;
	to += step->may_be_path ? hide_private_paths((char *)to, length) : length;
	*to = '\0';
	return to + 1;
}

/**
 * Write the payload of a body of at least slots_size bytes, and return its end; NULL if the body
 * contradicts itself. It may read and write up to 15 bytes too many.
 */
static ALWAYS_INLINE uint8_t *copy_steps_run(const struct copy_steps *steps, uint8_t *to,
					     const uint8_t *body, size_t body_size,
					     struct copy_state *state)
{
	size_t used = steps->slots_size;
	for (const struct copy_step *step = steps->items; step < steps->items + steps->count;
	     step++) {
		if (likely(step->kind == STEP_SLOTS)) {
			to = copy_in_words(to, body + step->offset, step->size);
			continue;
		}
		uint32_t size;
		memcpy(&size, body + step->offset, sizeof(size));
		__asm__("" : "+r"(size)); // read once
		if (unlikely(size > body_size - used))
			return NULL;
		if (likely(step->kind == STEP_STRING)) {
			to = copy_string(step, to, body + used, size, state);
		} else {
			// A copy, so that the caller's state can stay in registers.
			struct copy_state copy = *state;
			to = copy_elements(step, to, body + used, size, &copy);
			*state = copy;
		}
		if (unlikely(!to))
			return NULL;
		used += size;
	}
	return to;
}
