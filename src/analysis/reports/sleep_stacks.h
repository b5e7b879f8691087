/*
 * Sums the off-cpu instrument's sleeps by the stack at which they began, for the scheduling report.
 */
#pragma once

#include "analysis/model/stacks.h"
#include "base/id_map.h"
#include "base/vector.h"

struct sleep_stack {
	const struct stack *stack; /* may be NULL */
	uint64_t count, total_ns, max_ns;
};

/** A zeroed one is empty. */
struct sleep_stacks {
	VECTOR(struct sleep_stack *) rows;
	struct id_map by_stack;
	uint64_t total_ns;
};

void sleep_stacks_add(struct sleep_stacks *stacks, const struct sleep_stack *sleeps);

/** Sort the rows, the longest total first. */
void sleep_stacks_sort(struct sleep_stacks *stacks);
void sleep_stacks_fini(struct sleep_stacks *stacks);
