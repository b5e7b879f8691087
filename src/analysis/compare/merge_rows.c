#include "analysis/compare/merge_rows.h"

#include "analysis/compare/noise.h"

#include <math.h>
#include <string.h>

/* The degrees of freedom of a variance that comes from theory: many, but no theory fits exactly. */
#define FREEDOM_OF_A_MODEL 30

/* The usual period of a CPU profiler. */
#define SAMPLE_NS 1e6

struct row_merger {
	const struct metric *metric;
	const struct batcher *batcher;
	struct arena *arena;
	struct measurement *out;
	struct map sums; /* by name */
};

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
	struct sum *sum = map_get(&merger->sums, row->name, strlen(row->name));
	if (!sum)
		map_put(&merger->sums, row->name, strlen(row->name), sum = NEW(struct sum));
	sum_add(sum, merger->batcher, part);
}

static struct spread least_spread(const struct metric *metric, const struct amount *amount)
{
	double total = (double)amount->value, count = (double)amount->parts;
	double squares = amount->batches ? amount->batches->squares : 0;
	// A single duration shows nothing of how they vary.
	if (metric_is(metric, FIGURE_OF_DURATIONS) && count > 1)
		return (struct spread){
			fmax(squares - total * total / count, 0) * count / (count - 1), count - 1
		};
	if (metric_is(metric, FIGURE_OF_CPU_TIME))
		return (struct spread){ fmin(squares, total * SAMPLE_NS), FREEDOM_OF_A_MODEL };
	if (metric_is(metric, FIGURE_OF_DURATIONS | FIGURE_BY_CHANCE))
		return (struct spread){ squares, FREEDOM_OF_A_MODEL };
	return (struct spread){ 0 };
}

static double rise_from_unseen(const struct metric *metric, const struct amount *amount,
			       double figure)
{
	double count = (double)amount->parts, open = (double)amount->unfinished;
	double open_ns = (double)amount->unseen_ns;
	if (metric_is(metric, FIGURE_MEAN))
		return fmax((figure * count + open_ns) / (count + open) - figure, 0);
	if (!metric_is(metric, FIGURE_PERCENTILE))
		return open_ns;
	// A percentile lies among them only if they are more than the share above it.
	return open / (count + open) > 1 - metric->percent / 100
		       ? fmax((double)amount->longest_unfinished_ns - figure, 0)
		       : 0;
}

static void merge_amount(struct row_merger *merger, const struct amount *amount)
{
	const struct metric *metric = merger->metric;
	struct measured_row *row = metric_is_typical(metric) && !amount->parts
					   ? NULL
					   : row_named(merger, amount->name);
	if (!row)
		return;
	uint64_t open = amount->unfinished + amount->ids_reused;
	row->unfinished_share = (double)open / (double)MAX(open + amount->parts, 1);
	if (metric_is(metric, FIGURE_PERCENTILE))
		row->estimate =
			estimate_percentile(amount->durations, amount->subsample, metric->percent);
	else if (metric_is(metric, FIGURE_MEAN))
		row->estimate = estimate_mean(amount->durations, amount->subsample);
	else
		add_to_row(merger, row,
			   (struct sum){ (double)amount->value, amount->batches,
					 least_spread(metric, amount) });
	row->unfinished_rise += rise_from_unseen(metric, amount, row->estimate.value);
}

static struct estimate estimate_of(const struct row_merger *merger, const struct sum *sum,
				   uint64_t divisor)
{
	return estimate_scaled(estimate_sum(sum->value, merger->batcher, sum->batches, sum->least),
			       1 / (double)divisor);
}

static void finish(struct row_merger *merger, uint64_t divisor)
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

void merge_rows(const struct report *report, const struct batcher *batcher,
		const struct metric *metric, uint64_t divisor, struct arena *arena,
		struct measurement *out)
{
	struct row_merger merger = { metric, batcher, arena, .out = out };
	AUTO_VECTOR amount_vector amounts = { 0 };
	report->kind->comparison.list_amounts(report->sums, metric->figure, arena, &amounts);
	vector_foreach(amount, &amounts)
		merge_amount(&merger, amount);
	finish(&merger, divisor);
}
