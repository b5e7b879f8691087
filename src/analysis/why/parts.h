/* Builds the tree of an answer's parts, which why.h describes. Private to this folder. */
#pragma once

#include "analysis/why/why.h"

/** Stacks that differ only within lines of source become one, which lives as the answer does. */
const struct stack *why_stack(struct why *why, const struct stack *stack);

/** Find the child of `key.parent` that has this key, or add it. */
struct why_part *part_for(struct why *why, struct part_key key);

/** Like part_for(), and add this time to the part. */
struct why_part *part_charge(struct why *why, struct part_key key, struct stretch time);

/** Make each part's children add up to it, sort them, and set the totals and the gaps. */
void parts_finish(struct why *why);
