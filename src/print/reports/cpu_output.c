#include "print/reports/cpu_output.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/reports/stack_output.h"
#include "print/table.h"

#include <inttypes.h>

#define FUNCTIONS_SHOWN 25
#define CALLERS_SHOWN 15
#define FRAMES_SHOWN 20

typedef VECTOR(const struct cpu_function *) function_vector;

static double percent(const struct cpu_report *report, struct cpu_share share)
{
	return 100.0 * (double)share.time_ns / (double)report->all.time_ns;
}

/* Last on its line, because a C++ name can be of any length. */
static void put_function(struct sink *sink, const void *functions, size_t row)
{
	if (!row) {
		sink_put(sink, "Function");
		return;
	}
	const struct cpu_function *function = ((const function_vector *)functions)->items[row - 1];
	put_plain_string(sink, function->frame->function);
	sink_put(sink, function->is_inlined ? " (inlined)" : "");
}

static void print_functions(struct sink *sink, const struct cpu_report *report,
			    const function_vector *functions)
{
	AUTO_TABLE struct table table = { .layout = "rrrrl" };
	table_add_titles(&table, "Self|Time|Total|Time|Hottest line");
	vector_foreach(function, functions) {
		AUTO_FREE char *place = frame_place((*function)->frame);
		table_add(&table, "%.1f%%", percent(report, (*function)->self));
		table_add_duration(&table, (*function)->self.time_ns);
		table_add(&table, "%.1f%%", percent(report, (*function)->total));
		table_add_duration(&table, (*function)->total.time_ns);
		table_add(&table, "%s", place);
	}
	table_print(sink, &table, put_function, functions);
}

static int compare_totals(const void *left, const void *right)
{
	const struct cpu_function *a = *(struct cpu_function *const *)left;
	const struct cpu_function *b = *(struct cpu_function *const *)right;
	return DESCENDING(a->total.time_ns, b->total.time_ns)
		       ?: strcmp(a->frame->function, b->frame->function);
}

char *cpu_report_cut_warning(const struct cpu_report *report)
{
	if (!report->cut.samples)
		return NULL;
	return xasprintf("%.1f%% of the time (%s of %s samples) has a truncated stack, so outer "
			 "functions' totals are too low; record --stack-size copies more",
			 percent(report, report->cut), format_count(report->cut.samples).text,
			 format_count(report->all.samples).text);
}

void cpu_report_print(struct sink *sink, const struct cpu_report *report)
{
	sink_printf(sink, "%s of CPU time in %s sample%s\n\n",
		    format_duration(report->all.time_ns).text,
		    format_count(report->all.samples).text, report->all.samples == 1 ? "" : "s");

	// Those with the most time of their own, then the callers with the most in all.
	AUTO_VECTOR function_vector shown = { 0 };
	size_t hottest = 0;
	vector_foreach(function, &report->functions) {
		vector_push(&shown, *function);
		hottest += hottest < FUNCTIONS_SHOWN && (*function)->self.samples;
	}
	if (hottest < shown.count)
		qsort(shown.items + hottest, shown.count - hottest, sizeof(*shown.items),
		      compare_totals);
	shown.count = MIN(shown.count, hottest + CALLERS_SHOWN);
	print_functions(sink, report, &shown);
	if (shown.count < report->functions.count)
		sink_printf(sink, "... and %s more; --json has all\n",
			    format_count(report->functions.count - shown.count).text);

	const struct frame *top = report->functions.items[0]->frame;
	vector_foreach(row, &report->stacks) {
		if (strcmp((*row)->stack->frame->function, top->function) != 0)
			continue;
		sink_put(sink, "\nThe commonest stack of the first\n");
		stack_put_text(sink, (*row)->stack, "  ", FRAMES_SHOWN);
		break;
	}
	AUTO_FREE char *warning = cpu_report_cut_warning(report);
	if (warning)
		sink_printf(sink, "\n%s.\n", warning);
	if (report->replaced_samples)
		sink_printf(sink,
			    "\nJava samples stand in for %s native ones of the same threads.\n",
			    format_count(report->replaced_samples).text);
}

void cpu_report_print_json(struct sink *sink, const struct cpu_report *report)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_object(json, NULL);
	json_put_uint(json, "samples", report->all.samples);
	json_put_uint(json, "total_ns", report->all.time_ns);
	json_put_uint(json, "truncated_samples", report->cut.samples);
	json_put_uint(json, "truncated_ns", report->cut.time_ns);
	json_begin_array(json, "functions");
	vector_foreach(each, &report->functions) {
		const struct cpu_function *function = *each;
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_frame_members(json, function->frame, function->is_inlined);
		json_put_uint(json, "self_samples", function->self.samples);
		json_put_uint(json, "self_ns", function->self.time_ns);
		json_put_uint(json, "total_samples", function->total.samples);
		json_put_uint(json, "total_ns", function->total.time_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	json_end_document(json);
}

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

void cpu_report_print_folded(struct sink *sink, const struct cpu_report *report)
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
