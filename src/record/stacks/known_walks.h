/*
 * Remembers how stacks were unwound. A program that records many has few distinct ones, and
 * checking the words that decided an earlier walk takes a tenth of the time of walking again.
 */
#pragma once

#include "base/id_map.h"
#include "symbols/unwind_rule.h"

/** A zeroed one is empty, and so is one after known_walks_clear(). */
struct known_walks {
	struct id_map by_start;
	size_t added_size;
};

void known_walks_clear(struct known_walks *walks);

/** The id that unwinding the copy would give, or 0. `version` is that of its address space. */
uint64_t known_walks_find(const struct known_walks *walks, uint64_t version,
			  const struct stack_copy *copy);

void known_walks_add(struct known_walks *walks, uint64_t version, const struct unwinding *unwinding,
		     uint64_t id);
