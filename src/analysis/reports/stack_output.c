#include "analysis/reports/stack_output.h"

#include "analysis/model/own_frame.h"
#include "print/fields_text.h"

#define FRAMES_SHOWN 6

static void put_frame_members(struct json_writer *json, const struct frame *frame)
{
	json_put_string_or_null(json, "function", frame->function);
	json_put_string_or_null(json, "file", frame->file);
	json_put_int_or_null(json, "line", frame->line, frame->line);
	json_put_string_or_null(json, "binary", frame->binary);
	json_put_bool(json, "is_inlined", frame->is_inlined);
}

void json_put_stack(struct json_writer *json, const struct stack *stack)
{
	json_begin_array(json, "stack");
	for (; stack; stack = stack->caller) {
		json_begin_object(json, NULL);
		put_frame_members(json, stack->frame);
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

/* The callers of these are the C library's, and always the same. */
static bool is_entry_point(const struct stack *stack)
{
	return strcmp(stack->frame->function, "main") == 0 ||
	       (stack->caller && strcmp(stack->caller->frame->function, "start_thread") == 0);
}

void report_put_stack(struct sink *sink, const struct stack *stack)
{
	report_put_stack_at(sink, stack, "      ");
}

void report_put_stack_at(struct sink *sink, const struct stack *stack, const char *indent)
{
	const struct stack *author = stack_own_frame(stack);
	while (stack != author && stack->caller != author)
		stack = stack->caller;
	if (stack != author && strchr(stack->frame->function, '<'))
		stack = author; // a template's name is too long to be worth its line
	struct stack shown[FRAMES_SHOWN];
	for (size_t i = 0; i < FRAMES_SHOWN && stack && (!i || shown[i - 1].caller); i++) {
		shown[i] = i ? *shown[i - 1].caller : *stack;
		if (i)
			shown[i - 1].caller = &shown[i];
		if (is_entry_point(&shown[i]))
			shown[i].caller = NULL;
	}
	stack_put_text(sink, stack ? shown : NULL, indent, FRAMES_SHOWN);
}
