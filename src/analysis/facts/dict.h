/*
 * Every text, label and stack of a timeline, each kept once and known by a number. All are runs of
 * bytes, so the table is saved and loaded without knowing which is which.
 *
 * Number 0 reads as empty or as zeros. It is also what a table that is full gives for anything new.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "symbols/frame.h"

#include <stdbool.h>
#include <stdint.h>

#define DICT_LIMIT_MIB 64

enum doubt {
	DOUBT_NONE,
	DOUBT_UNFINISHED,
	DOUBT_ACROSS_LOSS,
	DOUBT_NO_BEGIN,
	DOUBT_NOT_FOLLOWED, /* a bystander's turn on a CPU, in which others may have had theirs */
	DOUBT_COUNT,
};

struct label {
	uint32_t name, detail; /* texts; a stack that the trace defines gives the name instead */
	uint64_t stack_id;
	uint32_t doubt;
	uint32_t thread; /* whose turn on a CPU it is */
};

struct stored_frame {
	uint32_t function, file, binary; /* texts */
	uint32_t line;
	uint32_t is_inlined;
};

struct stored_stack {
	uint32_t frame;
	uint32_t caller; /* an earlier stack; 0 at the root */
};

struct dict_entry {
	const void *bytes; /* followed by a NUL */
	uint32_t size, hash;
};

/** A zeroed one is empty. What it gives lives as long as it does. */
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

/** 0 for NULL. A text is cut at 1 KiB. */
uint32_t dict_add_text(struct dict *dict, const char *text);
uint32_t dict_add_label(struct dict *dict, struct label label);
uint32_t dict_add_frame(struct dict *dict, const struct frame *frame);

/** Past half full, details are better left out, to leave room for names. */
bool dict_is_crowded(const struct dict *dict);

const char *dict_text(const struct dict *dict, uint32_t number);
const struct label *dict_label(const struct dict *dict, uint32_t number);
const struct stored_frame *dict_frame(const struct dict *dict, uint32_t number);
const struct stored_stack *dict_stack(const struct dict *dict, uint32_t number);
