/* Frames and stacks, as every report writes them. */
#pragma once

#include "analysis/model/stacks.h"
#include "base/format/sink.h"

/** The members `function`, `file`, `line` and `binary`, with no braces. What is unknown is null. */
void frame_put_json_members(struct sink *sink, const struct frame *frame);

/** An array of those and `is_inlined`, innermost first. The stack may be NULL. */
void stack_put_json(struct sink *sink, const struct stack *stack);

/** "parse.c:88", or failing that "libz.so.1", or "". To be freed. */
NEVER_NULL char *frame_place(const struct frame *frame);

/** A line for each of the innermost `limit` frames, after `indent`, and one for those left out. */
void stack_put_text(struct sink *sink, const struct stack *stack, const char *indent,
		    uint32_t limit);
