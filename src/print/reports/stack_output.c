#include "print/reports/stack_output.h"

#include "print/fields_text.h"
#include "print/json.h"

static void put_text_or_null(struct sink *sink, const char *before, const char *text)
{
	sink_put(sink, before);
	if (*text)
		json_put_string(&(struct json_writer){ .sink = sink }, text);
	else
		sink_put(sink, "null");
}

void frame_put_json_members(struct sink *sink, const struct frame *frame)
{
	put_text_or_null(sink, "\"function\":", frame->function);
	put_text_or_null(sink, ",\"file\":", frame->file);
	if (frame->line)
		sink_printf(sink, ",\"line\":%u", frame->line);
	else
		sink_put(sink, ",\"line\":null");
	put_text_or_null(sink, ",\"binary\":", frame->binary);
}

void stack_put_json(struct sink *sink, const struct stack *stack)
{
	sink_put(sink, "[");
	for (; stack; stack = stack->caller) {
		sink_put(sink, "{");
		frame_put_json_members(sink, stack->frame);
		sink_printf(sink, ",\"is_inlined\":%s}%s",
			    stack->frame->is_inlined ? "true" : "false", stack->caller ? "," : "");
	}
	sink_put(sink, "]");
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
