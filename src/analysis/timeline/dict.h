/*
 * A dictionary interns the texts, labels, frames and stacks that a timeline refers
 * to: each distinct value is kept once, and is known by a 32-bit number. A member that is commented
 * as "a text" holds such a number. Entries are untyped bytes, so the dictionary can be saved and
 * loaded without knowing what each one is.
 *
 * Number 0 reads as an empty text or as a zeroed structure. A full dictionary returns 0 for every
 * new value.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "symbols/frame.h"

#include <stdbool.h>
#include <stdint.h>

#define DICT_LIMIT_MIB 64

/** Why a drawn item may not be what it seems. */
enum doubt {
	DOUBT_NONE,
	DOUBT_UNFINISHED,
	DOUBT_ACROSS_LOSS,
	DOUBT_NO_BEGIN,
	DOUBT_NOT_FOLLOWED, /* a bystander's turn on a CPU, in which others may have had theirs */
	DOUBT_COUNT,
};

/** What a timeline item is called. */
struct label {
	/*
	 * Texts. If the trace defines `stack_id`, that stack's innermost function replaces `name`.
	 */
	uint32_t name, detail;
	uint64_t stack_id;
	uint32_t doubt;
	uint32_t thread; /* in a CPU's lane, the thread that ran */
};

struct stored_frame {
	uint32_t function, file, binary; /* texts */
	uint32_t line;
	uint32_t is_inlined;
};

/** A stack is its innermost frame and a link to the rest, so stacks share their callers. */
struct stored_stack {
	uint32_t frame;
	uint32_t caller; /* an earlier stack; 0 at the root */
};

struct dict_entry {
	const void *bytes; /* followed by a NUL */
	uint32_t size, hash;
};

/** A zeroed dictionary is empty. Pointers into it stay valid until dict_fini(). */
struct dict {
	VECTOR(struct dict_entry) entries; /* number 1 is the first */
	uint32_t *slots;
	size_t slot_count;
	size_t used_bytes;
	struct arena *arena;
	bool is_full;
};

void dict_fini(struct dict *dict);
uint32_t dict_add(struct dict *dict, const void *bytes, size_t size);

/** Returns 0 for NULL or an empty text. A text is cut at 1 KiB. */
uint32_t dict_add_text(struct dict *dict, const char *text);
uint32_t dict_add_label(struct dict *dict, struct label label);
uint32_t dict_add_frame(struct dict *dict, const struct frame *frame);

/** Whether it is over half full. Callers then leave out details, to keep room for names. */
bool dict_is_crowded(const struct dict *dict);

const char *dict_text(const struct dict *dict, uint32_t number);
const struct label *dict_label(const struct dict *dict, uint32_t number);
const struct stored_frame *dict_frame(const struct dict *dict, uint32_t number);
const struct stored_stack *dict_stack(const struct dict *dict, uint32_t number);
