#include "analysis/reports/sleep_stacks.h"

#include "base/alloc.h"

static uint64_t id_of(const struct sleep_stack *row)
{
	return row->stack ? row->stack->id : 0;
}

void sleep_stacks_add(struct sleep_stacks *stacks, const struct sleep_stack *sleeps)
{
	struct sleep_stack *row = id_map_get(&stacks->by_stack, id_of(sleeps));
	if (!row) {
		row = NEW(struct sleep_stack);
		row->stack = sleeps->stack;
		id_map_put(&stacks->by_stack, id_of(row), row);
		vector_push(&stacks->rows, row);
	}
	row->count += sleeps->count;
	row->total_ns += sleeps->total_ns;
	row->max_ns = MAX(row->max_ns, sleeps->max_ns);
	stacks->total_ns += sleeps->total_ns;
}

static int compare_rows(const void *left, const void *right)
{
	const struct sleep_stack *a = *(struct sleep_stack *const *)left;
	const struct sleep_stack *b = *(struct sleep_stack *const *)right;
	return DESCENDING(a->total_ns, b->total_ns) ?: DESCENDING(id_of(b), id_of(a));
}

void sleep_stacks_sort(struct sleep_stacks *stacks)
{
	vector_sort(&stacks->rows, compare_rows);
}

void sleep_stacks_fini(struct sleep_stacks *stacks)
{
	vector_free_items(&stacks->rows);
	id_map_fini(&stacks->by_stack);
}
