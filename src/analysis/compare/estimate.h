/*
 * An estimate is a figure together with its noise, and two are compared by Welch's t-test. Noise is
 * measured in two ways, within a run and between runs, and with few runs the larger counts.
 * docs/comparing.md has the method.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** The noise of an estimate: its squared standard error, and the degrees of freedom behind that. */
struct spread {
	double variance, freedom;
};

/** The spread of a sum or difference of independent estimates, by Welch and Satterthwaite. */
struct spread spread_sum(struct spread a, struct spread b);

enum direction {
	DOWN,
	UP,
};

struct estimate {
	double value;
	double grain;		 /* for a count, what one event adds to a run's value */
	size_t runs;		 /* how many runs it is the mean of */
	double run_variance;	 /* among those, if there are several */
	bool has_within;	 /* there was enough in a run to tell its noise */
	struct spread within[2]; /* by direction, since a percentile's is lopsided */
};

/** Whether a value exceeds a limit by more than rounding error. The limit is not negative. */
static inline bool exceeds(double value, double limit)
{
	return value > limit * (1 + 1e-12);
}

/** The mean of one or more single runs. */
struct estimate estimate_of_runs(const struct estimate *runs, size_t count);
struct estimate estimate_scaled(struct estimate estimate, double factor);

/**
 * How far the true `new - base` can lie from the measured one in a direction, but for a chance of
 * `risk`. `base` may be NULL, for a constant. Infinite if the noise is not known.
 */
double estimate_margin(const struct estimate *base, const struct estimate *new,
		       enum direction direction, double risk);

/** The value that Student's t exceeds with the chance `risk`, which is below a half. */
double student_critical(double freedom, double risk);
