#include "analysis/export/folded.h"

#include "print/fields_text.h"

#include <inttypes.h>

/* Stacks that differ only in their lines have one row, so rows are sorted by their names. */
static size_t list_names(const struct cpu_stack *row, const char **names)
{
	const struct stack *stack = row->stack;
	for (size_t i = stack->depth; i-- > 0; stack = stack->caller)
		names[i] = stack->frame->function;
	return row->stack->depth;
}

static int compare_names(const void *left, const void *right)
{
	const char *a[STACK_FRAME_LIMIT], *b[STACK_FRAME_LIMIT];
	size_t a_count = list_names(*(struct cpu_stack *const *)left, a);
	size_t b_count = list_names(*(struct cpu_stack *const *)right, b);
	for (size_t i = 0; i < MIN(a_count, b_count); i++)
		if (a[i] != b[i] && strcmp(a[i], b[i]) != 0)
			return strcmp(a[i], b[i]);
	return DESCENDING(b_count, a_count);
}

/* The folded format has no escapes, so a semicolon in a name becomes a colon. */
static void put_folded_stack(struct sink *sink, const struct cpu_stack *row)
{
	const char *names[STACK_FRAME_LIMIT];
	for (size_t i = 0, count = list_names(row, names); i < count; i++) {
		sink_put(sink, i ? ";" : "");
		for (const char *name = names[i]; *name;) {
			size_t length = strcspn(name, ";");
			put_plain_text(sink, name, length);
			name += length;
			sink_put(sink, *name ? ":" : "");
			name += *name != '\0';
		}
	}
}

void folded_write(struct sink *sink, const struct cpu_report *report)
{
	AUTO_VECTOR VECTOR(const struct cpu_stack *) rows = { 0 };
	vector_append(&rows, report->stacks.items, report->stacks.count);
	vector_sort(&rows, compare_names);
	uint64_t time_ns = 0, period_ns = report->shortest_period_ns;
	vector_foreach(row, &rows) {
		time_ns += (*row)->share.time_ns;
		if (row + 1 < rows.items + rows.count && compare_names(row, row + 1) == 0)
			continue;
		put_folded_stack(sink, *row);
		sink_printf(sink, " %" PRIu64 "\n", (time_ns + period_ns / 2) / period_ns);
		time_ns = 0;
	}
}
