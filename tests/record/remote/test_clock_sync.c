/* Alignment, against simulated hosts whose true clocks are known. */
#include "record/remote/clock_sync.h"

#include "support/unit.h"

#include <math.h>

#define START_NS ((int64_t)(1000 * NS_PER_SEC))

static const struct simulation {
	const char *why;
	double drift_ppm, later_drift_ppm;
	int64_t round_trip_ns, cut_ns; /* one cut, a tenth of the way through */
	int64_t most_error_ns;
} simulations[] = {
	{ "clocks that agree", 0, 0, 100000, 0, 200000 },
	{ "drift is followed", 100, 100, 100000, 0, 200000 },
	{ "a long cut is bridged", -100, -100, 100000, 300 * NS_PER_SEC, 200000 },
	{ "drift changes with the temperature", 20, 22, 200000, 0, 500000 },
	{ "an ocean in between", 50, 50, 100 * NS_PER_MS, 0, 200 * NS_PER_MS },
};

#define LENGTH_NS ((int64_t)(1000 * NS_PER_SEC))

static int64_t true_offset_ns(const struct simulation *simulation, int64_t cycles)
{
	double first = fmin((double)(cycles - START_NS), LENGTH_NS / 2.0),
	       second = (double)(cycles - START_NS) - first;
	return 1700000000 * (int64_t)NS_PER_SEC +
	       (int64_t)((first * simulation->drift_ppm + second * simulation->later_drift_ppm) /
			 1e6);
}

static void simulate(const struct simulation *simulation, knot_vector *knots)
{
	bool is_cut = false;
	for (int64_t now = START_NS, shown = 0; now < START_NS + LENGTH_NS;) {
		int64_t half = simulation->round_trip_ns / 2,
			noise = (int64_t)((2 * drand48() - 1) * (double)half);
		struct clock_sample sample = { now, true_offset_ns(simulation, now) + noise, half };
		int64_t shown_as = knots->count ? alignment_offset_ns(knots, shown) : 0;
		vector_push(knots, clock_steer(knots, sample, shown));
		if (knots->count > 1)
			assert_int_equal(alignment_offset_ns(knots, shown), shown_as);

		now += (int64_t)clock_interval_ns(knots);
		shown = now - 100 * (int64_t)NS_PER_MS;
		if (!is_cut && now > START_NS + LENGTH_NS / 10) {
			is_cut = true;
			now += simulation->cut_ns;
		}
	}
}

static void the_bound_holds_and_is_close(void **state)
{
	(void)state;
	srand48(1);
	for (size_t i = 0; i < ARRAY_SIZE(simulations); i++) {
		const struct simulation *simulation = &simulations[i];
		AUTO_VECTOR knot_vector knots = { 0 };
		simulate(simulation, &knots);
		int64_t bound_ns = alignment_error_ns(&knots), last_ns = 0;
		if (bound_ns > simulation->most_error_ns)
			fail_msg("%s: the bound is %lld ns", simulation->why, (long long)bound_ns);
		for (int64_t at = START_NS; at < knots.items[knots.count - 1].sample.cycles;
		     at += 37 * (int64_t)NS_PER_MS) {
			int64_t offset_ns = alignment_offset_ns(&knots, at);
			if (llabs(offset_ns - true_offset_ns(simulation, at)) > bound_ns ||
			    at + offset_ns < last_ns)
				fail_msg("%s: wrong at %lld", simulation->why, (long long)at);
			last_ns = at + offset_ns;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_bound_holds_and_is_close) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
