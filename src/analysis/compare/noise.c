#include "analysis/compare/noise.h"

#include <math.h>
#include <stdlib.h>

#define MEAN_BATCHES 16
#define LEAST_VALUES 5

/* A normal variable's mean square, when its largest eighth is left out. */
#define TRIMMED_MEAN_SQUARE 0.569
/* Successive differences overlap, and trimming wastes some. */
#define FREEDOM_PER_BATCH 0.4

static struct estimate with_spread(double value, struct spread spread)
{
	return (struct estimate){
		.value = value, .runs = 1, .has_within = true, .within = { spread, spread }
	};
}

static int compare_numbers(const void *left, const void *right)
{
	return DESCENDING(*(const double *)right, *(const double *)left);
}

/*
 * Estimate a sum's spread from the differences of successive batches (von Neumann). The largest
 * eighth is left out: start-up, and the step from one phase of a program to the next, are the same
 * in every run and so are not noise.
 */
static struct spread spread_of_batch_sums(const struct batcher *batcher,
					  const struct batch_sums *batches)
{
	unsigned whole = batcher_whole_batches(batcher);
	if (!batches || whole < LEAST_VALUES)
		return (struct spread){ 0 };
	double squares[BATCH_COUNT], sum = 0;
	for (unsigned i = 1; i < whole; i++)
		squares[i - 1] = pow((double)batches->sums[i] - (double)batches->sums[i - 1], 2);
	qsort(squares, whole - 1, sizeof(*squares), compare_numbers);
	unsigned kept = whole - 1 - (whole + 3) / 8;
	for (unsigned i = 0; i < kept; i++)
		sum += squares[i];
	double of_a_batch = sum / kept / TRIMMED_MEAN_SQUARE / 2;
	return (struct spread){ of_a_batch * whole, whole * FREEDOM_PER_BATCH };
}

struct estimate estimate_sum(double sum, const struct batcher *batcher,
			     const struct batch_sums *batches, struct spread least)
{
	struct spread spread = spread_of_batch_sums(batcher, batches);
	struct estimate estimate =
		with_spread(sum, spread.variance > least.variance ? spread : least);
	estimate.grain = batcher->sums_events;
	return estimate;
}

/* The spread of the mean, by batch means; or of the share of values above `threshold`, if given. */
static struct spread spread_of_batch_means(const struct subsample *subsample,
					   const float *threshold)
{
	size_t count = subsample->values.count, batches = MIN(count, MEAN_BATCHES);
	struct estimate means[MEAN_BATCHES] = { 0 };
	for (size_t batch = 0; batch < batches; batch++) {
		size_t first = count * batch / batches, end = count * (batch + 1) / batches;
		for (size_t i = first; i < end; i++) {
			float value = subsample->values.items[i];
			means[batch].value += threshold ? (double)(value > *threshold) : value;
		}
		means[batch].value /= (double)(end - first);
	}
	return (struct spread){ estimate_of_runs(means, batches).run_variance / (double)batches,
				(double)batches - 1 };
}

struct estimate estimate_mean(const struct distribution *all, const struct subsample *subsample)
{
	double mean = (double)all->total / (double)all->count;
	if (all->count < LEAST_VALUES)
		return (struct estimate){ .value = mean, .runs = 1 };
	return with_spread(mean, spread_of_batch_means(subsample, NULL));
}

static double value_at(const struct distribution *all, double percent)
{
	return (double)distribution_at_rank(
		all, percentile_rank(all->count, fmin(fmax(percent, 0), 100)));
}

/*
 * Woodruff's method: find an interval for the share of values above the percentile, and turn its
 * ends back into values through the distribution.
 */
struct estimate estimate_percentile(const struct distribution *all,
				    const struct subsample *subsample, double percent)
{
	double value = value_at(all, percent), share = percent / 100;
	if (all->count < LEAST_VALUES || percent >= 100)
		return (struct estimate){ .value = value, .runs = 1 };
	struct spread spread = spread_of_batch_means(subsample, &(float){ (float)value });
	spread.variance = fmax(spread.variance, share * (1 - share) / (double)all->count);
	double t = student_critical(spread.freedom, 0.025);
	double reach = 100 * t * sqrt(spread.variance);
	double below = value - value_at(all, percent - reach);
	double above = value_at(all, percent + reach) - value;

	// Past the last value nothing is known, so that side is taken to be as wide as the other.
	struct estimate estimate = with_spread(value, spread);
	estimate.within[DOWN].variance = pow(fmax(below, percent < reach ? above : 0) / t, 2);
	estimate.within[UP].variance = pow(fmax(above, percent + reach > 100 ? below : 0) / t, 2);
	return estimate;
}
