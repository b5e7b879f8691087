#include "print/reports/report_parts.h"

#include "analysis/model/stack_author.h"
#include "print/json.h"
#include "print/reports/stack_output.h"

#include <inttypes.h>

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

/* What lies beyond is the C library's, and always the same. */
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
	const struct stack *author = stack_author(stack);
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

void json_add_count(struct sink *sink, const char *key, uint64_t count)
{
	sink_printf(sink, ",\"%s\":%" PRIu64, key, count);
}

void json_add_number(struct sink *sink, const char *key, bool is_known, int64_t number)
{
	if (is_known)
		sink_printf(sink, ",\"%s\":%" PRId64, key, number);
	else
		sink_printf(sink, ",\"%s\":null", key);
}

void json_add_text(struct sink *sink, const char *before, const char *key, const char *text)
{
	sink_printf(sink, "%s\"%s\":", before, key);
	if (text && *text)
		json_put_string(&(struct json_writer){ .sink = sink }, text);
	else
		sink_put(sink, "null");
}

void json_add_ids(struct sink *sink, const char *key, const char *own_key, struct task_id id)
{
	json_add_number(sink, key, task_id_shown(id) != NO_ID,
			id.kernel != NO_ID ? id.kernel : id.own);
	json_add_number(sink, own_key, id.own != NO_ID, id.own);
}

void json_add_percentiles(struct sink *sink, const struct distribution *distribution)
{
	json_add_count(sink, "total_ns", distribution->total);
	json_add_count(sink, "p50_ns", distribution_percentile(distribution, 50));
	json_add_count(sink, "p99_ns", distribution_percentile(distribution, 99));
	json_add_count(sink, "max_ns", distribution->max);
}

void json_add_stack(struct sink *sink, const struct stack *stack)
{
	sink_put(sink, ",\"stack\":");
	stack_put_json(sink, stack);
}
