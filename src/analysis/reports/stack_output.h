/* Frames and stacks, as every report writes them. */
#pragma once

#include "analysis/model/stacks.h"
#include "base/format/json_writer.h"

/** The member `stack`: an array of frames, innermost first. The stack may be NULL. */
void json_put_stack(struct json_writer *json, const struct stack *stack);

/** "parse.c:88", or failing that "libz.so.1", or "". To be freed. */
NEVER_NULL char *frame_place(const struct frame *frame);

/** A line for each of the innermost `limit` frames, after `indent`, and one for those left out. */
void stack_put_text(struct sink *sink, const struct stack *stack, const char *indent,
		    uint32_t limit);

/** A few indented lines, from where the program's own code calls out. The stack may be NULL. */
void report_put_stack(struct sink *sink, const struct stack *stack);
void report_put_stack_at(struct sink *sink, const struct stack *stack, const char *indent);
