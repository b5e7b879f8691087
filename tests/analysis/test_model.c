#include "support/unit.h"

#include "analysis/model/spans/span_rule.h"
#include "base/distribution.h"
#include "base/format/units.h"
#include "base/id_map.h"

static void id_map_agrees_with_an_array(void **state)
{
	(void)state;
	static char values[512];
	void *expected[ARRAY_SIZE(values)] = { 0 };
	struct id_map map = { 0 };
	uint64_t seed = 1;
	size_t count = 0;
	for (int step = 0; step < 100000; step++) {
		size_t id = random_next(&seed) % ARRAY_SIZE(values);
		void *value = random_next(&seed) % 2 ? &values[step % ARRAY_SIZE(values)] : NULL;
		count += (value != NULL) - (expected[id] != NULL);
		expected[id] = value;
		id_map_put(&map, id * id << 20, value);

		id = random_next(&seed) % ARRAY_SIZE(values);
		assert_ptr_equal(id_map_get(&map, id * id << 20), expected[id]);
		assert_int_equal(map.count, count);
	}
	id_map_fini(&map);
}

static int compare_values(const void *left, const void *right)
{
	return DESCENDING(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void check_distribution(size_t count, uint64_t *seed)
{
	AUTO_FREE uint64_t *values = xcalloc(count, sizeof(*values));
	uint64_t expected[DISTRIBUTION_OCTAVES] = { 0 }, octaves[DISTRIBUTION_OCTAVES];
	struct distribution distribution = { 0 };
	for (size_t i = 0; i < count; i++) {
		values[i] = random_next(seed) >> random_next(seed) % 64;
		expected[63 - __builtin_clzll(values[i] | 1)]++;
		distribution_add(&distribution, values[i]);
	}
	qsort(values, count, sizeof(*values), compare_values);
	for (unsigned percent = 1; percent <= 100; percent++) {
		uint64_t exact = values[(count * percent + 99) / 100 - 1];
		uint64_t got = distribution_percentile(&distribution, percent);
		assert_true(MAX(got, exact) - MIN(got, exact) <=
			    (count <= DISTRIBUTION_EXACT_COUNT ? 0 : exact / 250));
	}
	distribution_octaves(&distribution, octaves);
	assert_memory_equal(octaves, expected, sizeof(octaves));
	assert_int_equal(distribution.min, values[0]);
	assert_int_equal(distribution.max, values[count - 1]);
	distribution_fini(&distribution);
}

static void percentiles_keep_their_promise(void **state)
{
	(void)state;
	const size_t counts[] = {
		1, 2, 101, DISTRIBUTION_EXACT_COUNT, DISTRIBUTION_EXACT_COUNT + 1, 50000
	};
	uint64_t seed = 2;
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		check_distribution(counts[i], &seed);
}

static void durations_have_three_digits(void **state)
{
	(void)state;
	static const struct {
		uint64_t ns;
		const char *text;
	} cases[] = { { 0, "0 ns" },
		      { 999, "999 ns" },
		      { 1000, "1.00 us" },
		      { 9996, "10.0 us" },
		      { 99960, "100 us" },
		      { 999600, "1.00 ms" },
		      { 7200 * NS_PER_SEC, "7200 s" } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(format_duration(cases[i].ns).text, cases[i].text);
}

static void bad_span_rules_say_what_is_wrong(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "a..b", "no '='" },
		{ "x=a.b", "no '..'" },
		{ "=a..b", "name is empty" },
		{ "x=..b", "event's name is empty" },
		{ "x=a../id", "name is empty" },
		{ "x=a...b", "too many dots" },
		{ "x=a..b..c", "too many dots" },
		{ "x=a..b/", "no field" },
		{ "x=a..b\ny=c..d", "control" },
	};
	AUTO(arena_free) struct arena *arena = arena_new();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(span_rule_parse(arena, cases[i][0], &(struct span_rule){ 0 }),
				  cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(id_map_agrees_with_an_array),
		cmocka_unit_test(percentiles_keep_their_promise),
		cmocka_unit_test(durations_have_three_digits),
		cmocka_unit_test(bad_span_rules_say_what_is_wrong),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
