#include "print/reports/stack_output.h"

#include "print/fields_text.h"

void json_put_frame_members(struct json_writer *json, const struct frame *frame, bool is_inlined)
{
	json_put_string_or_null(json, "function", frame->function);
	json_put_string_or_null(json, "file", frame->file);
	json_put_int_or_null(json, "line", frame->line, frame->line);
	json_put_string_or_null(json, "binary", frame->binary);
	json_put_bool(json, "is_inlined", is_inlined);
}

void json_put_stack(struct json_writer *json, const struct stack *stack)
{
	json_begin_array(json, "stack");
	for (; stack; stack = stack->caller) {
		json_begin_object(json, NULL);
		json_put_frame_members(json, stack->frame, stack->frame->is_inlined);
		json_end_object(json);
	}
	json_end_array(json);
}

char *frame_place(const struct frame *frame)
{
	return *frame->file && frame->line ? xasprintf("%s:%u", basename(frame->file), frame->line)
					   : xstrdup(basename(frame->binary));
}

void stack_put_text(struct sink *sink, const struct stack *stack, const char *indent,
		    uint32_t limit)
{
	for (; stack && (limit || !stack->caller); stack = stack->caller, limit--) {
		AUTO_FREE char *place = frame_place(stack->frame);
		sink_put(sink, indent);
		put_plain_string(sink, stack->frame->function);
		sink_put(sink, stack->frame->is_inlined ? " (inlined)" : "");
		sink_put(sink, *place ? "  " : "");
		put_plain_string(sink, place);
		sink_put(sink, "\n");
	}
	if (stack)
		sink_printf(sink, "%s... %u more%s\n", indent, stack->depth,
			    stack->is_cut ? ", then truncated" : "");
}
