/*
 * The heap report says which stacks allocated the memory that was in use at the peak, and the
 * memory that was left at the end. Only what is allocated in scope counts, and what is live at the
 * scope's end is leaked. A process is not charged for what it inherits by fork, and what exec
 * discards is not a leak.
 */
#include "analysis/reports/report.h"

#include "analysis/model/live_blocks.h"
#include "analysis/model/own_frame.h"
#include "analysis/reports/stack_output.h"
#include "analysis/reports/trend.h"
#include "base/format/units.h"
#include "print/time_text.h"

#include <assert.h>
#include <math.h>

#define STACKS_SHOWN 5
#define PROCESSES_SHOWN 10
#define STACKS_IN_JSON 1000 /* of each ranking */

struct heap_amount {
	uint64_t bytes, blocks;
};

struct heap_figures {
	struct heap_amount allocated, peak, leaked;
};

/* One stack, in all processes. Its `peak` is what it held at the moment of the overall peak. */
struct heap_row {
	const struct stack *stack; /* may be NULL */
	enum memory_kind kind;
	struct heap_figures figures;
	/*
	 * Its growth in the process where that is steadiest. The steadiness is scaled by that
	 * process's life as a share of the longest, so that brief processes count for little.
	 */
	struct trend_fit growth;
	struct batch_sums *batches; /* of what was allocated; only with a batcher */

	struct heap_amount live;
	uint64_t peak_serial, serial;
};

enum heap_ending {
	HEAP_NO_END, /* it was killed, or ran on */
	HEAP_EXITED,
	HEAP_REPLACED, /* by exec */
};

/* One program's time in one process. Mappings are left out of its figures. */
struct heap_process {
	struct thread_label thread;
	char *program; /* may be NULL */
	enum heap_ending ending;
	struct heap_figures figures;
};

struct heap_total {
	struct heap_figures figures;
	int64_t peak_ns;

	struct heap_amount live;
	uint64_t peak_serial;
	struct id_map rows; /* by stack */
};

enum heap_order {
	BY_PEAK,
	BY_LEAK,
	BY_CALLS,
	BY_GROWTH,
};

struct heap_report {
	const struct report_scope *scope;
	bool wants_growth;
	struct batcher *batcher; /* may be set, for a comparison */

	struct heap_total totals[MEMORY_KIND_COUNT];
	VECTOR(struct heap_row *) rows;
	VECTOR(struct heap_row *) listed;      /* once finished: those that the table has */
	VECTOR(struct heap_process) processes; /* once finished: the highest peak first */

	struct id_map running; /* by process_key() */
	uint64_t longest_life_ns;
};

/* One stack in one process: the owner of its blocks. */
struct site {
	struct heap_row *row;
	struct heap_amount live;
	struct trend trend[]; /* if growth is wanted */
};

struct running_process {
	struct heap_report *report;
	struct heap_process public;
	struct heap_amount live;
	struct live_blocks blocks;
	struct id_map sites[MEMORY_KIND_COUNT]; /* by stack */
	int64_t first_ns, now_ns;
};

static void add(struct heap_amount *sum, struct heap_amount amount)
{
	sum->bytes += amount.bytes;
	sum->blocks += amount.blocks;
}

/*
 * Copying every row at each new peak would be slow. Instead a row is brought up to date just before
 * it changes: until then, it still holds what it held at the latest peak.
 */
static void settle_peak(const struct heap_total *total, struct heap_row *row)
{
	if (row->peak_serial != total->peak_serial)
		row->figures.peak = row->live;
	row->peak_serial = total->peak_serial;
}

static void hold_trend(const struct running_process *process, struct site *site)
{
	if (process->report->wants_growth)
		trend_hold(site->trend, site->live.bytes,
			   elapsed_ns(process->first_ns, process->now_ns));
}

/* For a decrease, `change` is negated, and the unsigned sums wrap around. */
static void change_live(struct running_process *process, struct site *site,
			struct heap_amount change)
{
	struct heap_row *row = site->row;
	struct heap_total *total = &process->report->totals[row->kind];
	hold_trend(process, site);
	settle_peak(total, row);
	add(&site->live, change);
	add(&row->live, change);
	add(&total->live, change);
	if (total->live.bytes > total->figures.peak.bytes) {
		total->figures.peak = total->live;
		total->peak_ns = process->now_ns;
		total->peak_serial++;
	}
	if (row->kind != MEMORY_HEAP)
		return;
	add(&process->live, change);
	if (process->live.bytes > process->public.figures.peak.bytes)
		process->public.figures.peak = process->live;
}

static void release(void *process, void *site, uint64_t bytes, int blocks)
{
	change_live(process, site, (struct heap_amount){ -bytes, -(uint64_t)blocks });
}

static struct site *site_of(struct running_process *process, const struct allocation *call)
{
	struct heap_report *report = process->report;
	uintptr_t key = (uintptr_t)call->stack;
	struct site *site = id_map_get(&process->sites[call->kind], key);
	if (likely(site))
		return site;
	site = xcalloc(1, sizeof(*site) + report->wants_growth * sizeof(*site->trend));
	id_map_put(&process->sites[call->kind], key, site);
	site->row = id_map_get(&report->totals[call->kind].rows, key);
	if (!site->row) {
		site->row = NEW(struct heap_row);
		*site->row = (struct heap_row){ .stack = call->stack,
						.kind = call->kind,
						.serial = report->rows.count };
		id_map_put(&report->totals[call->kind].rows, key, site->row);
		vector_push(&report->rows, site->row);
	}
	return site;
}

static struct running_process *process_of(struct heap_report *report, const struct thread *thread,
					  int64_t now_ns)
{
	struct running_process *process = id_map_get(&report->running, process_key(thread));
	if (unlikely(!process)) {
		process = NEW(struct running_process);
		*process = (struct running_process){
			.report = report,
			.public.thread = thread_label_of(thread),
			.blocks = { .release = release, .context = process },
		};
		id_map_put(&report->running, process_key(thread), process);
	}
	if (!process->public.figures.allocated.blocks && !process->blocks.mappings.count)
		process->first_ns = now_ns;
	process->now_ns = MAX(now_ns, process->first_ns);
	return process;
}

static void take_allocation(void *context, const struct allocation *call)
{
	struct heap_report *report = context;
	if (call->time_ns < report->scope->begin_ns || call->time_ns > report->scope->end_ns)
		return;
	struct running_process *process = process_of(report, call->thread, call->time_ns);
	struct site *site = call->address && report_scope_has_thread(report->scope, call->thread)
				    ? site_of(process, call)
				    : NULL;
	if (!live_blocks_apply(&process->blocks, call, site) || !site)
		return;
	struct heap_amount amount = { call->size, 1 };
	add(&site->row->figures.allocated, amount);
	if (report->batcher)
		batch_sums_add(&site->row->batches, report->batcher, call->time_ns, call->size);
	add(&report->totals[call->kind].figures.allocated, amount);
	if (call->kind == MEMORY_HEAP)
		add(&process->public.figures.allocated, amount);
	change_live(process, site, amount);
}

static void fit_growth(struct running_process *process, struct site *site)
{
	struct heap_report *report = process->report;
	uint64_t life_ns = elapsed_ns(process->first_ns, process->now_ns);
	hold_trend(process, site);
	struct trend_fit fit = trend_fit(site->trend);
	fit.steadiness *= (double)life_ns;
	if (fit.steadiness > site->row->growth.steadiness)
		site->row->growth = fit;
	report->longest_life_ns = MAX(report->longest_life_ns, life_ns);
}

static void end_site(struct running_process *process, struct site *site)
{
	struct heap_row *row = site->row;
	if (process->report->wants_growth)
		fit_growth(process, site);
	if (process->public.ending != HEAP_REPLACED) {
		add(&row->figures.leaked, site->live);
		add(&process->report->totals[row->kind].figures.leaked, site->live);
	}
	change_live(process, site, (struct heap_amount){ -site->live.bytes, -site->live.blocks });
	free(site);
}

static void end_process(struct running_process *process, enum heap_ending ending)
{
	process->public.ending = ending;
	if (ending != HEAP_REPLACED)
		process->public.figures.leaked = process->live;
	for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++) {
		id_map_foreach(slot, &process->sites[kind])
			end_site(process, slot->value);
		id_map_fini(&process->sites[kind]);
	}
	if (process->public.figures.allocated.blocks)
		vector_push(&process->report->processes, process->public);
	else
		free(process->public.program);
	live_blocks_fini(&process->blocks);
	free(process);
}

static void take_edge(void *context, const struct heap_edge *edge)
{
	struct heap_report *report = context;
	uint64_t key = process_key(edge->thread);
	struct running_process *process = id_map_get(&report->running, key);
	if (edge->time_ns > report->scope->end_ns)
		return;
	if (process) {
		end_process(process, edge->program     ? HEAP_REPLACED
				     : edge->is_abrupt ? HEAP_NO_END
						       : HEAP_EXITED);
		id_map_put(&report->running, key, NULL);
	}
	if (edge->program)
		process_of(report, edge->thread, edge->time_ns)->public.program =
			xstrdup(edge->program);
}

static struct model_observer start(void *sums, const struct report_options *options)
{
	struct heap_report *report = sums;
	report->scope = options->scope;
	report->batcher = options->batcher;
	report->wants_growth = options->wants_growth;
	return (struct model_observer){ .allocation = take_allocation,
					.heap_edge = take_edge,
					.needs_order = true,
					.context = report };
}

static void end_running(struct heap_report *report)
{
	id_map_foreach(slot, &report->running)
		end_process(slot->value, HEAP_NO_END);
	id_map_fini(&report->running);
}

static int compare_processes(const void *left, const void *right)
{
	const struct heap_process *a = left, *b = right;
	return DESCENDING(a->figures.peak.bytes, b->figures.peak.bytes)
		       ?: DESCENDING(b->thread.pid.own, a->thread.pid.own);
}

/* What a row is ranked by; 0 if it has no part in that ranking. */
static double heap_row_weight(const struct heap_row *row, enum heap_order order)
{
	const uint64_t counts[] = { [BY_PEAK] = row->figures.peak.bytes,
				    [BY_LEAK] = row->figures.leaked.bytes,
				    [BY_CALLS] = row->figures.allocated.blocks };
	return order == BY_GROWTH ? row->growth.steadiness : (double)counts[order];
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct heap_row *a = *(struct heap_row *const *)left;
	const struct heap_row *b = *(struct heap_row *const *)right;
	return DESCENDING(heap_row_weight(a, *(enum heap_order *)order),
			  heap_row_weight(b, *(enum heap_order *)order))
		       ?: DESCENDING(a->growth.rise_per_s, b->growth.rise_per_s)
		       ?: DESCENDING(b->serial, a->serial);
}

static void heap_report_sort(struct heap_report *report, enum heap_order order)
{
	if (report->rows.count)
		qsort_r(report->rows.items, report->rows.count, sizeof(struct heap_row *),
			compare_rows, &order);
}

static void add_top_rows(struct heap_report *report, enum heap_order order, struct id_map *top_rows)
{
	heap_report_sort(report, order);
	for (size_t i = 0; i < MIN(report->rows.count, STACKS_IN_JSON); i++)
		id_map_put(top_rows, report->rows.items[i]->serial, report);
}

/* List the top rows of every ranking, in the order of the last ranking. */
static void list_top_rows(struct heap_report *report)
{
	AUTO_FINI(id_map) top_rows = { 0 };
	add_top_rows(report, BY_CALLS, &top_rows);
	add_top_rows(report, BY_LEAK, &top_rows);
	add_top_rows(report, BY_PEAK, &top_rows);
	if (report->wants_growth)
		add_top_rows(report, BY_GROWTH, &top_rows);
	vector_foreach(row, &report->rows)
		if (id_map_get(&top_rows, (*row)->serial))
			vector_push(&report->listed, *row);
}

static struct error *finish(void *sums)
{
	struct heap_report *report = sums;
	end_running(report);
	vector_foreach(row, &report->rows)
		(*row)->growth.steadiness /= (double)MAX(report->longest_life_ns, 1);
	vector_sort(&report->processes, compare_processes);
	for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
		assert(!report->totals[kind].live.bytes && !report->totals[kind].live.blocks);
	if (!report->batcher)
		list_top_rows(report);
	return NULL;
}

static void fini(void *sums)
{
	struct heap_report *report = sums;
	end_running(report);
	for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
		id_map_fini(&report->totals[kind].rows);
	vector_foreach(row, &report->rows) {
		free((*row)->batches);
		free(*row);
	}
	vector_fini(&report->rows);
	vector_fini(&report->listed);
	vector_foreach(process, &report->processes)
		free(process->program);
	vector_fini(&report->processes);
}

static bool is_empty(const void *sums)
{
	return !((const struct heap_report *)sums)->rows.count;
}

static void add_figures(struct cells *out, const struct heap_figures *figures)
{
	ADD_CELL(out, BYTES, "peak_bytes", "Peak", .number = figures->peak.bytes);
	ADD_CELL(out, BYTES, "leaked_bytes", "Leaked", .number = figures->leaked.bytes);
	ADD_CELL(out, COUNT, "leaked_blocks", "Leaked blocks", .number = figures->leaked.blocks);
	ADD_CELL(out, COUNT, "allocations", "Allocations", .number = figures->allocated.blocks);
	ADD_CELL(out, BYTES, "allocated_bytes", "Allocated", .number = figures->allocated.bytes);
}

static const char *name_of(const struct heap_row *row)
{
	return row->stack ? stack_own_frame(row->stack)->frame->function : NULL;
}

static void fill_row(struct cells *out, const void *source)
{
	const struct heap_row *row = source;
	ADD_CELL(out, TEXT, "name", "Name", .text = name_of(row));
	ADD_CELL(out, TEXT, "kind", "Kind", .text = row->kind == MEMORY_MAPPED ? "mmap" : "heap");
	if (((const struct heap_report *)out->report)->wants_growth) {
		ADD_CELL(out, REAL, "steadiness", "Steadiness",
			 .real = rint(row->growth.steadiness * 1000) / 1000);
		ADD_CELL(out, REAL_BYTES, "rise_bytes_per_s", "Rise per second",
			 .real = rint(row->growth.rise_per_s * 10) / 10);
	}
	add_figures(out, &row->figures);
	ADD_CELL(out, STACK, "stack", "Stack", .stack = row->stack);
}

static void fill_process(struct cells *out, const void *row)
{
	static const char *const endings[] = {
		[HEAP_NO_END] = "unknown", [HEAP_EXITED] = "exit", [HEAP_REPLACED] = "exec"
	};
	const struct heap_process *process = row;
	ADD_CELL(out, TEXT, "program", "Program", .text = process->program);
	cells_add_pid(out, process->thread.pid);
	cells_add_task(out, "task", "Process",
		       process->program ? basename(process->program) : process->thread.name,
		       process->thread.pid);
	add_figures(out, &process->figures);
	ADD_CELL(out, TEXT, "ended_by", "Ended by", .text = endings[process->ending]);
}

static void fill(struct cells *out, const void *sums)
{
	const struct heap_report *report = sums;
	const struct heap_total *heap = &report->totals[MEMORY_HEAP];
	const struct heap_figures *mapped = &report->totals[MEMORY_MAPPED].figures;
	ADD_CELL(out, TIME, "peak_at_ns", "Peak at", .is_null = !heap->figures.peak.bytes,
		 .number = heap->peak_ns);
	add_figures(out, &heap->figures);
	ADD_CELL(out, BYTES, "mapped_peak_bytes", "Peak by mmap", .number = mapped->peak.bytes);
	ADD_CELL(out, BYTES, "mapped_leaked_bytes", "Leaked by mmap",
		 .number = mapped->leaked.bytes);
	ADD_CELL(out, COUNT, "omitted_stacks", "Omitted stacks",
		 .number = report->rows.count - report->listed.count);
	ADD_CELL(out, TABLE, "stacks", "Stacks", .table = TABLE_OF(&report->listed, fill_row));
	ADD_CELL(out, TABLE, "processes", "Processes",
		 .table = TABLE_OF(&report->processes, fill_process));
}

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
	report_put_more(sink, "  ", count, STACKS_SHOWN, "more; --json lists them");
	return count;
}

static void print(struct sink *sink, void *sums)
{
	struct heap_report *report = sums;
	print_totals(sink, report);
	if (report->processes.count > 1)
		report_table_print(
			sink, report, TABLE_OF(&report->processes, fill_process),
			&(struct table_view){
				.keys = "task|peak_bytes|leaked_bytes|allocations=Calls|ended_by",
				.before = "\n",
				.limit = PROCESSES_SHOWN,
				.more = "smaller; --pid picks one, --json has all" });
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

enum heap_figure {
	ALLOCATED,
	COUNT,
	PEAK,
	LEAKED,
};

static const struct figure figures[] = {
	[ALLOCATED] = { "allocated", "bytes allocated", .unit = UNIT_BYTES },
	[COUNT] = { "count", "count", .unit = UNIT_COUNT },
	[PEAK] = { "peak", "bytes at the peak", UNIT_BYTES, .traits = FIGURE_VARIES },
	[LEAKED] = { "leaked", "bytes leaked", UNIT_BYTES, .traits = FIGURE_MAY_FALL },
	{ 0 },
};

static void list_amounts(const void *sums, const struct figure *figure, struct arena *arena,
			 amount_vector *out)
{
	(void)arena;
	enum heap_figure which = figure - figures;
	vector_foreach(each, &((const struct heap_report *)sums)->rows) {
		const struct heap_row *row = *each;
		const uint64_t values[] = { [ALLOCATED] = row->figures.allocated.bytes,
					    [COUNT] = row->figures.allocated.blocks,
					    [PEAK] = row->figures.peak.bytes,
					    [LEAKED] = row->figures.leaked.bytes };
		if (row->kind == MEMORY_HEAP)
			vector_push(out, (struct amount){
						 name_of(row) ?: FRAME_UNKNOWN, values[which],
						 .batches = which <= COUNT ? row->batches : NULL });
	}
}

const struct report_kind heap_kind = {
	.name = "heap",
	.title = "Heap",
	.topic = TOPIC_HEAP,
	.facts = FACT_BIT(FACT_ALLOCATION),
	.instruments = { "heap" },
	.options = REPORT_TAKES_GROWTH,
	.size = sizeof(struct heap_report),
	.start = start,
	.finish = finish,
	.fini = fini,
	.is_empty = is_empty,
	.fill = fill,
	.print = print,
	.comparison = { figures, "Allocated by", "allocating function",
			.list_amounts = list_amounts },
};
