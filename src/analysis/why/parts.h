/* Growing the tree of an answer's parts. Private to this folder. */
#pragma once

#include "analysis/why/why.h"

/** By its number in the facts' names; NULL for 0. It lives as long as the answer. */
const struct stack *stack_from_dict(struct why *why, uint32_t number);

/** The one that the key's parent has, or else a new one. */
struct why_part *part_for(struct why *why, struct part_key key);

/** part_for(), with this time added. */
struct why_part *part_charge(struct why *why, struct part_key key, struct stretch time);

/** Make the parts of each add up to it, sort them, and set the totals and the gaps. */
void parts_finish(struct why *why);
