#include "print/reports/heap_output.h"

#include "analysis/model/own_frame.h"
#include "base/format/units.h"
#include "print/reports/report_parts.h"
#include "print/time_text.h"

#include <math.h>

#define STACKS_SHOWN 5
#define PROCESSES_SHOWN 10
#define STACKS_IN_JSON 1000 /* of each ranking */

static const char *const ending_names[] = {
	[HEAP_NO_END] = "unknown",
	[HEAP_EXITED] = "exit",
	[HEAP_REPLACED] = "exec",
};

static void put_amount(struct sink *sink, struct heap_amount amount, const char *unit)
{
	sink_printf(sink, "%s in %s %s%s", format_size(amount.bytes).text,
		    format_count(amount.blocks).text, unit, amount.blocks == 1 ? "" : "s");
}

static void print_totals(struct sink *sink, const struct heap_report *report)
{
	const struct heap_total *heap = &report->totals[MEMORY_HEAP];
	const struct heap_figures *mapped = &report->totals[MEMORY_MAPPED].figures;
	char time[96];
	*put_time(time, &(struct time_writer){ 0 }, heap->peak_ns, 0) = '\0';
	sink_put(sink, "Peak       ");
	put_amount(sink, heap->figures.peak, "block");
	if (heap->figures.peak.bytes)
		sink_printf(sink, ", at %s", time);
	sink_put(sink, "\nLeaked     ");
	put_amount(sink, heap->figures.leaked, "block");
	sink_put(sink, ", still allocated at the end\nAllocated  ");
	put_amount(sink, heap->figures.allocated, "call");
	sink_put(sink, "\n");
	if (mapped->allocated.blocks)
		sink_printf(sink, "By mmap    a further %s at its peak, and %s at the end\n",
			    format_size(mapped->peak.bytes).text,
			    format_size(mapped->leaked.bytes).text);
}

static void print_processes(struct sink *sink, const struct heap_report *report)
{
	if (report->processes.count < 2)
		return;
	AUTO_TABLE struct table table = { .layout = "lrrrl" };
	table_add_titles(&table, "Process|Peak|Leaked|Calls|Ended by");
	for (size_t i = 0; i < MIN(report->processes.count, PROCESSES_SHOWN); i++) {
		const struct heap_process *process = &report->processes.items[i];
		table_add_thread(&table,
				 process->program ? basename(process->program)
						  : process->thread.name,
				 process->thread.pid);
		table_add(&table, "%s", format_size(process->figures.peak.bytes).text);
		table_add(&table, "%s", format_size(process->figures.leaked.bytes).text);
		table_add_count(&table, process->figures.allocated.blocks);
		table_add(&table, "%s", ending_names[process->ending]);
	}
	sink_put(sink, "\n");
	table_print(sink, &table, NULL, NULL);
	if (report->processes.count > PROCESSES_SHOWN)
		sink_printf(sink, "... and %s smaller; --pid picks one, --json has all\n",
			    format_count(report->processes.count - PROCESSES_SHOWN).text);
}

static void print_row(struct sink *sink, const struct heap_row *row, enum heap_order order)
{
	sink_put(sink, "  ");
	if (order == BY_GROWTH)
		sink_printf(sink, "%.0f%% steady, by %s a second, to ",
			    100 * row->growth.steadiness,
			    format_size((uint64_t)MIN(row->growth.rise_per_s, 1e18)).text);
	if (order == BY_CALLS)
		put_amount(sink, row->figures.allocated, "call");
	else
		put_amount(sink, order == BY_PEAK ? row->figures.peak : row->figures.leaked,
			   row->kind == MEMORY_MAPPED ? "mapping" : "block");
	sink_put(sink, order == BY_GROWTH ? " at the end\n" : "\n");
	report_put_stack(sink, row->stack);
}

/* Returns how many rows the ranking has, shown or not. */
static size_t print_ranking(struct sink *sink, struct heap_report *report, const char *title,
			    enum heap_order order, enum memory_kind kind)
{
	size_t count = 0;
	heap_report_sort(report, order);
	vector_foreach(row, &report->rows) {
		if (!heap_row_weight(*row, order) || ((*row)->kind != kind && order != BY_GROWTH))
			continue;
		if (!count)
			sink_printf(sink, "\n%s\n", title);
		if (++count <= STACKS_SHOWN)
			print_row(sink, *row, order);
	}
	if (count > STACKS_SHOWN)
		sink_printf(sink, "  ... and %s more; --json lists them\n",
			    format_count(count - STACKS_SHOWN).text);
	return count;
}

void heap_report_print(struct sink *sink, struct heap_report *report)
{
	print_totals(sink, report);
	print_processes(sink, report);
	if (report->wants_growth) {
		if (!print_ranking(sink, report, "Growing", BY_GROWTH, MEMORY_HEAP))
			sink_put(sink, "\nNo stack's memory rises over time.\n");
		return;
	}
	print_ranking(sink, report, "At the peak", BY_PEAK, MEMORY_HEAP);
	if (print_ranking(sink, report, "Still allocated at the end", BY_LEAK, MEMORY_HEAP))
		sink_put(sink, "  Caches count here too; --growth shows what keeps rising.\n");
	print_ranking(sink, report, "Most calls", BY_CALLS, MEMORY_HEAP);
	print_ranking(sink, report, "By mmap, at its peak", BY_PEAK, MEMORY_MAPPED);
}

static void put_figures(struct json_writer *json, const struct heap_figures *figures)
{
	json_put_uint(json, "peak_bytes", figures->peak.bytes);
	json_put_uint(json, "leaked_bytes", figures->leaked.bytes);
	json_put_uint(json, "leaked_blocks", figures->leaked.blocks);
	json_put_uint(json, "allocations", figures->allocated.blocks);
	json_put_uint(json, "allocated_bytes", figures->allocated.bytes);
}

static void put_row(struct json_writer *json, const struct heap_row *row, bool has_growth)
{
	json_begin_object(json, NULL);
	json_put_string_or_null(json, "name",
				row->stack ? stack_own_frame(row->stack)->frame->function : NULL);
	json_put_string_or_null(json, "kind", row->kind == MEMORY_MAPPED ? "mmap" : "heap");
	if (has_growth) {
		json_put_double(json, "steadiness", rint(row->growth.steadiness * 1000) / 1000);
		json_put_double(json, "rise_bytes_per_s", rint(row->growth.rise_per_s * 10) / 10);
	}
	put_figures(json, &row->figures);
	json_put_stack(json, row->stack);
	json_end_object(json);
}

static void add_top_rows(struct heap_report *report, enum heap_order order, struct id_map *top_rows)
{
	heap_report_sort(report, order);
	for (size_t i = 0; i < MIN(report->rows.count, STACKS_IN_JSON); i++)
		id_map_put(top_rows, report->rows.items[i]->serial, report);
}

/* Writes the top rows of every ranking, in the order of the last ranking. */
static void put_rows(struct json_writer *json, struct heap_report *report)
{
	AUTO_FINI(id_map) top_rows = { 0 };
	add_top_rows(report, BY_CALLS, &top_rows);
	add_top_rows(report, BY_LEAK, &top_rows);
	add_top_rows(report, BY_PEAK, &top_rows);
	if (report->wants_growth)
		add_top_rows(report, BY_GROWTH, &top_rows);
	json_put_uint(json, "omitted_stacks", report->rows.count - top_rows.count);
	json_new_line(json);
	json_begin_array(json, "stacks");
	vector_foreach(row, &report->rows) {
		if (!id_map_get(&top_rows, (*row)->serial))
			continue;
		json_new_line(json);
		put_row(json, *row, report->wants_growth);
	}
	json_end_array(json);
}

void heap_report_print_json(struct sink *sink, struct heap_report *report)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	const struct heap_total *heap = &report->totals[MEMORY_HEAP];
	const struct heap_figures *mapped = &report->totals[MEMORY_MAPPED].figures;
	json_begin_object(json, NULL);
	json_put_int_or_null(json, "peak_at_ns", heap->figures.peak.bytes, heap->peak_ns);
	put_figures(json, &heap->figures);
	json_put_uint(json, "mapped_peak_bytes", mapped->peak.bytes);
	json_put_uint(json, "mapped_leaked_bytes", mapped->leaked.bytes);
	put_rows(json, report);
	json_new_line(json);
	json_begin_array(json, "processes");
	vector_foreach(process, &report->processes) {
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "program", process->program);
		json_put_ids(json, "pid", "vpid", process->thread.pid);
		put_figures(json, &process->figures);
		json_put_string_or_null(json, "ended_by", ending_names[process->ending]);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	json_end_document(json);
}
