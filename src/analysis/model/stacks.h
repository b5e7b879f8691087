/* The stacks that a trace defines, by id. Its memory follows the number of distinct ones. */
#pragma once

#include "base/alloc.h"
#include "base/cleanup.h"
#include "ctf/read/reader.h"
#include "symbols/frame.h"

/** Until the trace defines it, which can be after its first use, it is one FRAME_UNKNOWN. */
struct stack {
	uint64_t id;
	const struct stack *caller; /* NULL at the root */
	const struct frame *frame;
	uint32_t depth; /* its frames, up to STACK_FRAME_LIMIT */
	bool is_cut, is_defined;
};

struct stack_table;

NEVER_NULL struct stack_table *stack_table_new(void);
void stack_table_free(struct stack_table *table);
DEFINE_AUTO(stack_table_free, struct stack_table *)

/** Whether its events are definitions, whose fields the table needs. */
bool stack_table_meet_class(struct stack_table *table, const struct ctf_event_class *class);

/** Other events than definitions are ignored. */
void stack_table_take(struct stack_table *table, const struct ctf_event *event);

/** NULL for 0. Otherwise the same node for an id each time, which lives as long as the table. */
const struct stack *stack_table_get(struct stack_table *table, uint64_t id);

/** Each node in turn, in no particular order, from a position of 0. NULL after the last. */
const struct stack *stack_table_next(const struct stack_table *table, size_t *position);

/** Whether a field holds the id of a stack. */
bool field_is_stack(const struct ctf_field *field);

/** Whether its outer frames are missing. Its root is then FRAME_TRUNCATED. */
static inline bool stack_is_cut(const struct stack *stack)
{
	return stack && stack->is_cut;
}
