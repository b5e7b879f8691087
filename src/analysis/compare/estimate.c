#include "analysis/compare/estimate.h"

#include <math.h>

/* Student's distribution is as good as the normal one by then. */
#define MOST_FREEDOM 1000

/* The regularized incomplete beta function, by its continued fraction, from the far end. */
static double incomplete_beta(double a, double b, double x)
{
	enum {
		TERMS = 40
	};
	bool is_mirrored = x > (a + 1) / (a + b + 2); // where the fraction is slow to converge
	double p = is_mirrored ? b : a, q = is_mirrored ? a : b, y = is_mirrored ? 1 - x : x;
	double tail = 1;
	for (int m = TERMS; m > 0; m--) {
		tail = 1 + m * (q - m) * y / ((p + 2 * m - 1) * (p + 2 * m) * tail);
		tail = 1 - (p + m - 1) * (p + q + m - 1) * y /
				   ((p + 2 * m - 2) * (p + 2 * m - 1) * tail);
	}
	int sign; // lgamma() would write it to a global
	double log_beta = lgamma_r(p, &sign) + lgamma_r(q, &sign) - lgamma_r(p + q, &sign);
	double part = exp(p * log(y) + q * log1p(-y) - log_beta) / (p * tail);
	return is_mirrored ? 1 - part : part;
}

double student_critical(double freedom, double risk)
{
	double low = 1e-3, high = 1e12;
	freedom = fmin(freedom, MOST_FREEDOM);
	while (high > low * (1 + 1e-5)) {
		double t = sqrt(low * high);
		double beyond = incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t)) / 2;
		*(beyond > risk ? &low : &high) = t;
	}
	return high;
}

struct spread spread_sum(struct spread a, struct spread b)
{
	if (a.variance <= 0 || b.variance <= 0)
		return a.variance > 0 ? a : b;
	double variance = a.variance + b.variance;
	return (struct spread){ variance, variance * variance /
						  (a.variance * a.variance / a.freedom +
						   b.variance * b.variance / b.freedom) };
}

struct estimate estimate_scaled(struct estimate estimate, double factor)
{
	estimate.value *= factor;
	estimate.grain *= factor;
	estimate.run_variance *= factor * factor;
	estimate.within[DOWN].variance *= factor * factor;
	estimate.within[UP].variance *= factor * factor;
	return estimate;
}

struct estimate estimate_of_runs(const struct estimate *runs, size_t count)
{
	struct estimate sum = { .runs = count, .has_within = true };
	for (const struct estimate *run = runs; run < runs + count; run++) {
		sum.value += run->value;
		sum.grain += run->grain;
		sum.has_within &= run->has_within;
		sum.within[DOWN] = spread_sum(sum.within[DOWN], run->within[DOWN]);
		sum.within[UP] = spread_sum(sum.within[UP], run->within[UP]);
	}
	struct estimate mean = estimate_scaled(sum, 1 / (double)count);
	for (size_t i = 0; i < count && count > 1; i++)
		mean.run_variance += pow(runs[i].value - mean.value, 2) / (double)(count - 1);
	return mean;
}

static struct spread between_runs(const struct estimate *estimate)
{
	double runs = (double)estimate->runs;
	return (struct spread){ estimate->run_variance / runs, runs - 1 };
}

/* A lone run is taken to vary as those of the other side do. */
static struct spread between_sides(const struct estimate *base, const struct estimate *new)
{
	if (base->runs > 1 && new->runs > 1)
		return spread_sum(between_runs(base), between_runs(new));
	const struct estimate *several = base->runs > 1 ? base : new;
	struct spread spread = between_runs(several);
	spread.variance += several->run_variance;
	return spread;
}

static double margin_of(struct spread spread, double risk)
{
	return spread.variance > 0 ? student_critical(spread.freedom, risk) * sqrt(spread.variance)
				   : 0;
}

double estimate_margin(const struct estimate *base, const struct estimate *new,
		       enum direction direction, double risk)
{
	bool has_within = new->has_within && (!base || base->has_within);
	if (!has_within && new->runs < 2 && (!base || base->runs < 2))
		return INFINITY;
	struct spread within = new->within[direction], between = between_runs(new);
	if (base) {
		within = spread_sum(within, base->within[direction == UP ? DOWN : UP]);
		between = between_sides(base, new);
	}
	return fmax(margin_of(within, risk), margin_of(between, risk));
}
