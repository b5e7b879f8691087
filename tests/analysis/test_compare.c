/* The parser of limits, and how often the statistics are wrong on runs whose truth is known. */
#include "analysis/compare/limit.h"
#include "analysis/compare/noise.h"
#include "support/unit.h"

#include <math.h>

static void limits_parse(void **state)
{
	static const struct {
		const char *why, *text;
		const char *subject, *figure;
		const char *name, *per;
		double percent, amount, factor;
	} cases[] = {
		// clang-format off
		{ "a span", "req.p99=20ms", "spans", "p99", "req", "", 99, 2e7, 0 },
		{ "a relative limit", "req.p50=+10%", "spans", "p50", "req", "", 50, 0, 1.1 },
		{ "the usual figure", "syscalls/req=12", "syscalls", "count", "", "req", 100, 12, 0 },
		{ "a size", "heap.peak=64M", "heap", "peak", "", "", 100, 1 << 26, 0 },
		{ "a call named like a word of ours", "syscalls:time/a:b=+.5", "syscalls", "count", "time", "a:b", 100, 0.5, 1 },
		{ "dots and slashes in a name", "GET /a.b.p99.9=0", "spans", "max", "GET /a.b", "", 99.9, 0, 0 },
		{ "a span named like a subject", "spans:cpu.mean=1s", "spans", "mean", "cpu", "", 100, 1e9, 0 },
		{ "a span that begins like one", "heap.grow.max=1s", "spans", "max", "heap.grow", "", 100, 1e9, 0 },
		{ "a path", "io:/a/b.log.syncs/req=1", "io", "syncs", "/a/b.log", "req", 100, 1, 0 },
		{ "a path, not divided", "io:/a/b.read_bytes=1k", "io", "read_bytes", "/a/b", "", 100, 1024, 0 },
		{ "a thread", "sched:pool/1.runs=+1", "sched", "runs", "pool/1", "", 100, 1, 1 },
		{ "a span called io", "io.p99=1ms", "spans", "p99", "io", "", 99, 1e6, 0 },
		{ "a provider called sched", "sched:tick.count=3", "spans", "count", "sched:tick", "", 100, 3, 0 },
		{ "a method named like another subject's figure", "cpu:Clock.time=1ms", "cpu", "self", "Clock.time", "", 100, 1e6, 0 },
		{ "C++", "cpu:a::operator=(a&).total=1us", "cpu", "total", "a::operator=(a&)", "", 100, 1000, 0 },
		{ "as saved on Windows", "\xef\xbb\xbf Heap.Count / req = + 5 %\r\n", "heap", "count", "", "req", 100, 0, 1.05 },
		// clang-format on
	};
	AUTO(arena_free) struct arena *arena = arena_new();
	for (__typeof__(*cases) *c = cases; c < cases + ARRAY_SIZE(cases); c++) {
		struct limit limit;
		assert_ok(limit_parse(arena, c->text, &limit));
		if (strcmp(limit.metric.subject->name, c->subject) != 0 ||
		    strcmp(limit.metric.figure->name, c->figure) != 0 ||
		    strcmp(limit.name ?: "", c->name) != 0 ||
		    strcmp(limit.metric.per ?: "", c->per) != 0 ||
		    limit.metric.percent != c->percent || limit.amount != c->amount ||
		    fabs(limit.factor - c->factor) > 1e-12)
			fail_msg("%s: %s", c->why, c->text);
	}
	(void)state;
}

static void bad_limits_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "req.p99", "the form is" },
		{ "req=1ms", "a span needs a figure" },
		{ ".p99=1ms", "a name is missing" },
		{ "req.p101=1ms", "at most 100" },
		{ "req.p99/req=1ms", "cannot be divided" },
		{ "req.p99=20", "needs its unit" },
		{ "req.p99=64G", "is not a time" },
		{ "req.p99=10%", "written as +10%" },
		{ "req.p99=+nan%", "written as +10%" },
		{ "syscalls/=1", "has no name" },
		{ "syscalls=-1", "is not a number" },
		{ "syscalls.p99=1ms", "needs a name" },
		{ "heap.peek=1M", "there are allocated" },
	};
	AUTO(arena_free) struct arena *arena = arena_new();
	struct limit limit;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(limit_parse(arena, cases[i][0], &limit), cases[i][1]);
	assert_fails_with(limit_parse(arena, arena_printf(arena, "%2000s", "cpu=1s"), &limit),
			  "at most 1024 bytes");
	(void)state;
}

static void student_agrees_with_the_tables(void **state)
{
	static const double cases[][3] = { { 1, 0.01, 31.821 },	  { 2, 0.05, 2.920 },
					   { 4, 0.025, 2.776 },	  { 15, 0.005, 2.947 },
					   { 30, 0.0005, 3.646 }, { 120, 0.05, 1.658 },
					   { 1e9, 0.025, 1.962 } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_float_equal(student_critical(cases[i][0], cases[i][1]), cases[i][2], 0.001);
	(void)state;
}

static double uniform(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));
	return radius * cos(2 * M_PI * uniform(seed));
}

/* Skewed, and each much like the one before, as latencies behind a queue are. */
static struct estimate of_durations(uint64_t *seed, double factor, double percent)
{
	struct distribution all = { 0 };
	struct subsample subsample = { 0 };
	double level = normal(seed);
	for (int i = 0; i < 1000; i++) {
		level = 0.8 * level + 0.6 * normal(seed);
		uint64_t value = (uint64_t)(factor * 1e6 * exp(0.4 * level));
		distribution_add(&all, value);
		subsample_add(&subsample, value);
	}
	struct estimate estimate = percent > 0 ? estimate_percentile(&all, &subsample, percent)
					       : estimate_mean(&all, &subsample);
	distribution_fini(&all);
	vector_fini(&subsample.values);
	return estimate;
}

static struct estimate median(uint64_t *seed, double factor)
{
	return of_durations(seed, factor, 50);
}

static struct estimate tail(uint64_t *seed, double factor)
{
	return of_durations(seed, factor, 99);
}

static struct estimate mean(uint64_t *seed, double factor)
{
	return of_durations(seed, factor, 0);
}

/* Events in bursts, after a start-up that is the same each time. */
static struct estimate bursts(uint64_t *seed, double factor)
{
	struct batcher batcher = { 0 };
	AUTO_FREE struct batch_sums *batches = NULL;
	AUTO_FREE struct batch_sums *merged = NULL;
	uint64_t sum = 500;
	batch_sums_add(&batches, &batcher, 0, sum);
	for (int64_t time_ns = 0; time_ns < 3000; time_ns++) {
		uint64_t amount = uniform(seed) < 0.2 * factor ? random_next(seed) % 20 : 0;
		batch_sums_add(&batches, &batcher, time_ns, amount);
		sum += amount;
	}
	batch_sums_merge(&merged, &batcher, batches);
	return estimate_sum((double)sum, &batcher, merged, (struct spread){ 0 });
}

static struct estimate five_runs(uint64_t *seed, double factor)
{
	struct estimate runs[5];
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		runs[i] =
			(struct estimate){ .value = factor * (100 + 5 * normal(seed)), .runs = 1 };
	return estimate_of_runs(runs, ARRAY_SIZE(runs));
}

static void tests_keep_their_risk_and_have_power(void **state)
{
	enum {
		TRIALS = 400
	};
	static const struct {
		const char *name;
		struct estimate (*run)(uint64_t *seed, double factor);
		double plain_rise;
	} cases[] = { { "p50", median, 1.35 },
		      { "p99", tail, 2 },
		      { "mean", mean, 1.35 },
		      { "sum", bursts, 1.4 },
		      { "runs", five_runs, 1.2 } };
	uint64_t seed = 1;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int false_alarms = 0, found = 0;
		for (int trial = 0; trial < TRIALS; trial++) {
			struct estimate base = cases[i].run(&seed, 1);
			struct estimate same = cases[i].run(&seed, 1);
			struct estimate worse = cases[i].run(&seed, cases[i].plain_rise);
			false_alarms +=
				same.value - base.value > estimate_margin(&base, &same, DOWN, 0.01);
			found += worse.value - base.value >
				 estimate_margin(&base, &worse, DOWN, 0.01);
		}
		print_message("%s: %d false alarms, %d found\n", cases[i].name, false_alarms,
			      found);
		assert_in_range(false_alarms, 0, TRIALS / 40);
		assert_in_range(found, TRIALS * 9 / 10, TRIALS);
	}
	(void)state;
}

static void batches_and_subsamples_keep_order_in_fixed_room(void **state)
{
	struct batcher batcher = { 0 };
	AUTO_FREE struct batch_sums *batches = NULL;
	struct subsample subsample = { 0 };
	for (int i = 0; i < 40 * 512; i++) {
		batch_sums_add(&batches, &batcher, i - 999, i / 512);
		subsample_add(&subsample, i);
	}
	for (size_t i = 0; i < BATCH_COUNT; i++)
		assert_int_equal(batches->sums[i], i < 40 ? i * 512 : 0);
	assert_int_equal(subsample.values.count, 40 * 512 / 8);
	for (size_t i = 0; i < subsample.values.count; i++)
		assert_int_equal(subsample.values.items[i], 8 * i);
	vector_fini(&subsample.values);
	(void)state;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(limits_parse),
		cmocka_unit_test(bad_limits_say_why),
		cmocka_unit_test(student_agrees_with_the_tables),
		cmocka_unit_test(tests_keep_their_risk_and_have_power),
		cmocka_unit_test(batches_and_subsamples_keep_order_in_fixed_room),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
