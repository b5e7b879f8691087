#include "analysis/reports/heap_report.h"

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

struct model_observer heap_report_observer(struct heap_report *report)
{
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

void heap_report_finish(struct heap_report *report)
{
	end_running(report);
	vector_foreach(row, &report->rows)
		(*row)->growth.steadiness /= (double)MAX(report->longest_life_ns, 1);
	vector_sort(&report->processes, compare_processes);
}

void heap_report_fini(struct heap_report *report)
{
	end_running(report);
	for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
		id_map_fini(&report->totals[kind].rows);
	vector_foreach(row, &report->rows) {
		free((*row)->batches);
		free(*row);
	}
	vector_fini(&report->rows);
	vector_foreach(process, &report->processes)
		free(process->program);
	vector_fini(&report->processes);
}

double heap_row_weight(const struct heap_row *row, enum heap_order order)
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

void heap_report_sort(struct heap_report *report, enum heap_order order)
{
	if (report->rows.count)
		qsort_r(report->rows.items, report->rows.count, sizeof(struct heap_row *),
			compare_rows, &order);
}
