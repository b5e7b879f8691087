/*
 * An event holds only the id of its stack. Other events define each stack, as a frame and the id of
 * its caller, and each frame. The stack table reads those definitions and turns an id into a linked
 * list of frames. Its memory follows the number of distinct stacks.
 */
#pragma once

#include "base/alloc.h"
#include "base/arena.h"
#include "base/cleanup.h"
#include "ctf/read/reader.h"
#include "symbols/frame.h"

/** A trace may define a stack after its first use. Until then, it is one FRAME_UNKNOWN frame. */
struct stack {
	uint64_t id;
	const struct stack *caller; /* NULL at the root */
	const struct frame *frame;
	uint32_t depth; /* its frames, up to STACK_FRAME_LIMIT */
	bool is_cut, is_defined;
};

/** Make a stack outside any table, with a copy of the frame. `caller` may be NULL. */
struct stack *stack_new(struct arena *arena, uint64_t id, const struct stack *caller,
			struct frame frame);

struct stack_table;

NEVER_NULL struct stack_table *stack_table_new(void);
void stack_table_free(struct stack_table *table);
DEFINE_AUTO(stack_table_free, struct stack_table *)

/** Returns true if the class's events are definitions, whose fields the table needs. */
bool stack_table_meet_class(struct stack_table *table, const struct ctf_event_class *class);

/** Other events than definitions are ignored. */
void stack_table_take(struct stack_table *table, const struct ctf_event *event);

/** Returns NULL for 0. Any other id always gives the same node, which lives as the table does. */
const struct stack *stack_table_get(struct stack_table *table, uint64_t id);

/** Iterate over the stacks, in no order. Start with *position at 0. Returns NULL after the last. */
const struct stack *stack_table_next(const struct stack_table *table, size_t *position);

/** Whether a field holds the id of a stack. */
bool field_is_stack(const struct ctf_field *field);

struct dtracelet_packet;

/** Likewise, for an instrument's event, whose definition can say so too. `packet` may be NULL. */
bool is_stack_field(const struct dtracelet_packet *packet, const struct ctf_field *field);

/** Whether its outer frames are missing. Its root is then FRAME_TRUNCATED. */
static inline bool stack_is_cut(const struct stack *stack)
{
	return stack && stack->is_cut;
}
