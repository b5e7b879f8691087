/*
 * How a record of one class becomes a CTF payload: a few copies, with every size checked, since
 * the bytes come from shared memory and may change while we read them.
 */
#pragma once

#include "base/compiler.h"
#include "record/kernel/events/event_type.h"

#include <string.h>

enum step_kind {
	STEP_SLOTS,
	STEP_STRING,
	STEP_ARRAY,
	STEP_SEQUENCE,
};

struct step {
	uint8_t kind;
	uint8_t is_text;     /* a short piece is filled out with NULs */
	uint8_t may_be_path; /* and so name one of our private files */
	uint8_t element_size;
	uint8_t length_size; /* of a sequence's length, which is the last thing written before it */
	uint32_t offset;
	uint32_t size;		/* of the slots or the array */
	uint32_t length_offset; /* of a sequence's length */
};

struct plan {
	uint32_t event_id;
	uint32_t slots_size;
	bool has_filling;
	size_t step_count;
	struct step steps[];
};

struct plan *plan_new(struct arena *arena, const struct event_type *type, uint32_t event_id,
		      bool is_of_kernel);

/** How many bytes of filling the payload may need, beyond the size of the record's body. */
uint64_t plan_filling(const struct plan *plan, const uint8_t *body);

/** Copy in whole 16-byte words, so up to 15 bytes too many. Returns the true end. */
static ALWAYS_INLINE uint8_t *copy_loosely(uint8_t *to, const uint8_t *from, size_t size)
{
	for (size_t done = 0; done < size; done += 16) {
		memcpy(to + done, from + done, 16);
		__asm__(""); // or the compiler makes this loop a call to memcpy
	}
	return to + size;
}

struct plan_tally {
	uint64_t filling;     /* how much may still be used */
	uint32_t empty_texts; /* a bit for each of the last 32 texts written, set if it was empty */
};

uint8_t *plan_copy_piece(const struct step *step, uint8_t *to, const uint8_t *piece, uint32_t size,
			 struct plan_tally *tally);

/**
 * Write the payload of a body of at least slots_size bytes, and return its end; NULL if the body
 * contradicts itself. Reads and writes loosely.
 */
static ALWAYS_INLINE uint8_t *plan_run(const struct plan *plan, uint8_t *to, const uint8_t *body,
				       size_t body_size, struct plan_tally *tally)
{
	size_t used = plan->slots_size;
	for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
		if (likely(step->kind == STEP_SLOTS)) {
			to = copy_loosely(to, body + step->offset, step->size);
			continue;
		}
		uint32_t size;
		memcpy(&size, body + step->offset, sizeof(size));
		__asm__("" : "+r"(size)); // read once
		if (unlikely(size > body_size - used))
			return NULL;
		to = plan_copy_piece(step, to, body + used, size, tally);
		if (unlikely(!to))
			return NULL;
		used += size;
	}
	return to;
}
