/* Builds the tree of an answer's parts, which why.h describes. Private to this folder. */
#pragma once

#include "analysis/why/why.h"

/** Make a stack from its dictionary number; NULL for 0. It lives as long as the answer. */
const struct stack *stack_from_dict(struct why *why, uint32_t number);

/** Find the child of `key.parent` that has this key, or add it. */
struct why_part *part_for(struct why *why, struct part_key key);

/** Like part_for(), and add this time to the part. */
struct why_part *part_charge(struct why *why, struct part_key key, struct stretch time);

/** Make each part's children add up to it, sort them, and set the totals and the gaps. */
void parts_finish(struct why *why);
