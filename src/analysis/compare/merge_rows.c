#include "analysis/compare/merge_rows.h"

#include "analysis/compare/noise.h"
#include "analysis/model/own_frame.h"

#include <math.h>
#include <string.h>

/* The degrees of freedom of a variance that comes from theory: many, but no theory fits exactly. */
#define FREEDOM_OF_A_MODEL 30

struct sum {
	double value;
	struct batch_sums *batches;
	struct spread least;
};

/* Where "libz.so.1+0x4a10" or "mutex at 0x55d0" has its address, which differs between builds. */
static const char *address_in(const char *name)
{
	const char *hex = strrchr(name, 'x');
	if (!hex || hex < name + 2 || hex[-1] != '0' || !hex[1] ||
	    hex[1 + strspn(hex + 1, "0123456789abcdef")])
		return NULL;
	if (hex[-2] == '+')
		return hex - 2;
	return hex >= name + 5 && strncmp(hex - 5, " at ", 4) == 0 ? hex - 5 : NULL;
}

/* Find or add the row for a name. Returns NULL for an address whose figures cannot be added up. */
static struct measured_row *row_named(struct row_merger *merger, const char *name)
{
	const char *address = address_in(name);
	if (address && !metric_adds_up(merger->metric)) {
		merger->out->unnamed_rows++;
		return NULL;
	}
	AUTO_FREE char *key = address ? xasprintf("%.*s (no symbol)", (int)(address - name), name)
				      : xstrdup(name);
	struct measured_row *row = map_get(&merger->out->rows, key, strlen(key));
	if (!row) {
		row = ARENA_NEW(merger->arena, struct measured_row);
		row->name = arena_strdup(merger->arena, key);
		map_put(&merger->out->rows, key, strlen(key), row);
	}
	return row;
}

static void sum_add(struct sum *sum, const struct batcher *batcher, struct sum part)
{
	sum->value += part.value;
	sum->least = spread_sum(sum->least, part.least);
	batch_sums_merge(&sum->batches, batcher, part.batches);
}

static void add_to_row(struct row_merger *merger, const struct measured_row *row, struct sum part)
{
	if (!row)
		return;
	struct sum *sum = map_get(&merger->sums, row->name, strlen(row->name));
	if (!sum)
		map_put(&merger->sums, row->name, strlen(row->name), sum = NEW(struct sum));
	sum_add(sum, merger->batcher, part);
}

/* Samples and lock waits come by chance, so their sum has at least a Poisson process's noise. */
static struct sum sum_by_chance(uint64_t value, struct batch_sums *batches)
{
	return (struct sum){ (double)value,
			     batches,
			     { batches ? batches->squares : 0, FREEDOM_OF_A_MODEL } };
}

void merge_cpu_rows(struct row_merger *merger, const struct cpu_report *report)
{
	vector_foreach(each, &report->functions) {
		const struct cpu_function *function = *each;
		struct sum sum =
			merger->metric->figure == FIGURE_SELF
				? sum_by_chance(function->self.time_ns, function->self_batches)
				: sum_by_chance(function->total.time_ns, function->total_batches);
		add_to_row(merger, row_named(merger, function->frame->function), sum);
	}
}

void merge_lock_rows(struct row_merger *merger, const struct lock_report *report)
{
	bool counts = merger->metric->figure == FIGURE_COUNT;
	vector_foreach(each, &report->locks) {
		const struct lock_row *lock = *each;
		add_to_row(merger, row_named(merger, lock->name),
			   sum_by_chance(counts ? lock->waits.count : lock->waits.total,
					 lock->batches));
	}
}

static struct sum sum_of_heap(const struct heap_row *row, enum figure_id figure)
{
	const struct heap_figures *figures = &row->figures;
	switch (figure) {
	case FIGURE_PEAK:
		return (struct sum){ .value = (double)figures->peak.bytes };
	case FIGURE_LEAKED:
		return (struct sum){ .value = (double)figures->leaked.bytes };
	case FIGURE_COUNT:
		return (struct sum){ .value = (double)figures->allocated.blocks,
				     .batches = row->batches };
	default:
		return (struct sum){ .value = (double)figures->allocated.bytes,
				     .batches = row->batches };
	}
}

void merge_heap_rows(struct row_merger *merger, const struct heap_report *report)
{
	vector_foreach(each, &report->rows) {
		const struct heap_row *row = *each;
		if (row->kind != MEMORY_HEAP)
			continue;
		const char *name =
			row->stack ? stack_own_frame(row->stack)->frame->function : FRAME_UNKNOWN;
		add_to_row(merger, row_named(merger, name),
			   sum_of_heap(row, merger->metric->figure));
	}
}

/*
 * The number of spans is the program's choice, so only their durations vary by chance. A single
 * duration shows nothing of how they vary.
 */
static struct sum sum_of_durations(const struct span_row *row)
{
	double total = (double)span_row_total_ns(row), count = (double)row->durations.count;
	struct sum sum = sum_by_chance(span_row_total_ns(row), row->batches);
	if (count > 1)
		sum.least = (struct spread){ fmax(sum.least.variance - total * total / count, 0) *
						     count / (count - 1),
					     count - 1 };
	return sum;
}

static double rise_from_unfinished(const struct metric *metric, const struct span_row *spans,
				   const struct measured_row *row)
{
	double count = (double)spans->durations.count,
	       open = (double)spans->outcomes[SPAN_UNFINISHED];
	double open_ns = (double)spans->unfinished_ns, figure = row->estimate.value;
	if (metric->figure == FIGURE_TOTAL)
		return open_ns;
	if (metric->figure == FIGURE_MEAN)
		return fmax((figure * count + open_ns) / (count + open) - figure, 0);
	// A percentile lies among them only if they are more than the share above it.
	if (metric->figure == FIGURE_PERCENTILE &&
	    open / (count + open) > 1 - metric->percent / 100)
		return fmax((double)spans->longest_unfinished_ns - figure, 0);
	return 0;
}

void merge_span_rows(struct row_merger *merger, const struct span_report *report)
{
	const struct metric *metric = merger->metric;
	vector_foreach(each, &report->rows) {
		const struct span_row *spans = *each;
		if (!span_row_has_own(spans) ||
		    (metric_is_typical(metric) && !spans->durations.count))
			continue;
		struct measured_row *row = row_named(merger, spans->name);
		if (!row)
			continue;
		uint64_t open = spans->outcomes[SPAN_UNFINISHED] + spans->outcomes[SPAN_ID_REUSED];
		row->unfinished_share =
			(double)open / (double)MAX(open + spans->durations.count, 1);
		if (metric->figure == FIGURE_PERCENTILE)
			row->estimate = estimate_percentile(&spans->durations, &spans->subsample,
							    metric->percent);
		else if (metric->figure == FIGURE_MEAN)
			row->estimate = estimate_mean(&spans->durations, &spans->subsample);
		else if (metric->figure == FIGURE_COUNT)
			add_to_row(merger, row,
				   (struct sum){ .value = (double)spans->count,
						 .batches = spans->batches });
		else
			add_to_row(merger, row, sum_of_durations(spans));
		row->unfinished_rise += rise_from_unfinished(metric, spans, row);
	}
}

static struct estimate estimate_of(const struct row_merger *merger, const struct sum *sum,
				   uint64_t divisor)
{
	return estimate_scaled(estimate_sum(sum->value, merger->batcher, sum->batches, sum->least),
			       1 / (double)divisor);
}

void row_merger_finish(struct row_merger *merger, uint64_t divisor)
{
	struct sum whole = { 0 };
	map_foreach(entry, &merger->sums) {
		struct sum *sum = entry->value;
		struct measured_row *row = map_get(&merger->out->rows, entry->key, entry->key_size);
		row->estimate = estimate_of(merger, sum, divisor);
		row->unfinished_rise /= (double)divisor;
		merger->out->unfinished_rise += row->unfinished_rise;
		sum_add(&whole, merger->batcher, *sum);
		free(sum->batches);
		free(sum);
	}
	merger->out->whole = estimate_of(merger, &whole, divisor);
	free(whole.batches);
	map_fini(&merger->sums);
}
