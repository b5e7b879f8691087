#include "print/reports/report_parts.h"

#include "analysis/model/own_frame.h"

#define FRAMES_SHOWN 6

void table_add_thread(struct table *table, const char *name, struct task_id id)
{
	if (task_id_shown(id) == NO_ID)
		table_add(table, "%s", *name ? name : "?");
	else if (id.kernel == NO_ID || id.kernel == task_id_shown(id))
		table_add(table, "%s%s%d", name, *name ? " " : "", task_id_shown(id));
	else
		table_add(table, "%s%s%d (%d)", name, *name ? " " : "", id.own, id.kernel);
}

void table_add_percentiles(struct table *table, const struct distribution *distribution)
{
	if (!distribution->count) {
		table_add_titles(table, "-|-|-");
		return;
	}
	table_add_duration(table, distribution_percentile(distribution, 50));
	table_add_duration(table, distribution_percentile(distribution, 99));
	table_add_duration(table, distribution->max);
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

void json_put_ids(struct json_writer *json, const char *key, const char *own_key, struct task_id id)
{
	json_put_int_or_null(json, key, task_id_shown(id) != NO_ID,
			     id.kernel != NO_ID ? id.kernel : id.own);
	json_put_int_or_null(json, own_key, id.own != NO_ID, id.own);
}

void json_put_percentiles(struct json_writer *json, const struct distribution *distribution)
{
	json_put_uint(json, "total_ns", distribution->total);
	json_put_uint(json, "p50_ns", distribution_percentile(distribution, 50));
	json_put_uint(json, "p99_ns", distribution_percentile(distribution, 99));
	json_put_uint(json, "max_ns", distribution->max);
}

void json_put_thread_ids(struct json_writer *json, const struct thread_label *thread)
{
	json_put_ids(json, "pid", "vpid", thread->pid);
	json_put_ids(json, "tid", "vtid", thread->tid);
}
