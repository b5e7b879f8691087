#include "analysis/reports/trend.h"

#include "base/compiler.h"

#include <stdlib.h>

void trend_hold(struct trend *trend, uint64_t value, uint64_t time_ns)
{
	while (time_ns >> trend->step_shift >= TREND_SAMPLES) {
		trend->step_shift++;
		trend->count = (trend->count + 1) / 2;
		for (size_t i = 0; i < trend->count; i++)
			trend->samples[i] = trend->samples[2 * i];
	}
	while (trend->count <= time_ns >> trend->step_shift)
		trend->samples[trend->count++] = value;
}

static int compare_slopes(const void *left, const void *right)
{
	return DESCENDING(*(const double *)left, *(const double *)right);
}

struct trend_fit trend_fit(const struct trend *trend)
{
	double slopes[TREND_SAMPLES * TREND_SAMPLES / 2];
	int pairs = 0, balance = 0;
	// The first sample is from before anything had happened.
	for (int later = 2; later < trend->count; later++) {
		for (int earlier = 1; earlier < later; earlier++) {
			double rise =
				(double)trend->samples[later] - (double)trend->samples[earlier];
			balance += (rise > 0) - (rise < 0);
			slopes[pairs++] = rise / (later - earlier);
		}
	}
	if (balance <= 0)
		return (struct trend_fit){ 0 };
	qsort(slopes, pairs, sizeof(*slopes), compare_slopes);
	return (struct trend_fit){
		.steadiness = (double)balance / pairs,
		.rise_per_s = slopes[pairs / 2] * NS_PER_SEC / (double)(1ULL << trend->step_shift),
	};
}
