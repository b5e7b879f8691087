#include "support/unit.h"

#include "analysis/model/live_blocks.h"
#include "analysis/reports/trend.h"

#define ADDRESSES 300

/* Each owner is a count of the bytes that it has. */
static void release(void *context, void *owner, uint64_t bytes, int blocks)
{
	(void)context, (void)blocks;
	*(uint64_t *)owner -= bytes;
}

static void apply(struct live_blocks *blocks, struct allocation call, uint64_t *owner)
{
	if (live_blocks_apply(blocks, &call, owner))
		*owner += call.size;
}

static void blocks_agree_with_an_array(void **state)
{
	(void)state;
	struct live_blocks blocks = { .release = release };
	uint64_t sizes[ADDRESSES] = { 0 }, owners[ADDRESSES] = { 0 }, seed = 1;
	for (int step = 0; step < 100000; step++) {
		size_t at = random_next(&seed) % ADDRESSES;
		uint64_t address = (at * at + 1) << 4;
		sizes[at] = sizes[at] ? 0 : 1 + random_next(&seed) % 100;
		apply(&blocks,
		      sizes[at] ? (struct allocation){ .address = address, .size = sizes[at] }
				: (struct allocation){ .old_address = address },
		      &owners[at]);
		assert_int_equal(owners[at], sizes[at]);
	}
	live_blocks_fini(&blocks);
}

static void mappings_agree_with_a_page_table(void **state)
{
	(void)state;
	struct live_blocks blocks = { .release = release };
	uint64_t owners[8] = { 0 }, *pages[ADDRESSES] = { 0 }, seed = 2;
	for (int step = 0; step < 20000; step++) {
		size_t first = 1 + random_next(&seed) % 250, count = 1 + random_next(&seed) % 40;
		uint64_t *owner =
			step % 3 ? &owners[random_next(&seed) % ARRAY_SIZE(owners)] : NULL;
		struct allocation call = { .kind = MEMORY_MAPPED };
		*(owner ? &call.address : &call.old_address) = first;
		*(owner ? &call.size : &call.old_size) = count;
		apply(&blocks, call, owner ?: owners);

		uint64_t expected[ARRAY_SIZE(owners)] = { 0 };
		for (size_t page = 0; page < ADDRESSES; page++) {
			pages[page] = page - first < count ? owner : pages[page];
			if (pages[page])
				expected[pages[page] - owners]++;
		}
		assert_memory_equal(owners, expected, sizeof(owners));
	}
	live_blocks_fini(&blocks);
}

static void a_late_realloc_leaves_the_next_owner_its_block(void **state)
{
	(void)state;
	struct live_blocks blocks = { .release = release };
	uint64_t mover = 0, newcomer = 0;
	apply(&blocks, (struct allocation){ .address = 16, .size = 1 }, &mover);
	apply(&blocks, (struct allocation){ .address = 16, .size = 20 }, &newcomer);
	apply(&blocks,
	      (struct allocation){
		      .is_resizing = true, .old_address = 16, .address = 64, .size = 300 },
	      &mover);
	assert_int_equal(mover, 300);
	assert_int_equal(newcomer, 20);
	live_blocks_fini(&blocks);
}

static uint64_t leak(uint64_t ms)
{
	return 5 * ms;
}

static uint64_t leak_under_churn(uint64_t ms)
{
	return 5 * ms + ms * 7919 % 500;
}

static uint64_t leak_freed_at_exit(uint64_t ms)
{
	return ms < 980 ? 5 * ms : 0;
}

static uint64_t cache(uint64_t ms)
{
	return MIN(ms, 100) << 20;
}

static uint64_t churn(uint64_t ms)
{
	return ms * 7919 % 500;
}

static void trends_tell_leaks_from_caches(void **state)
{
	(void)state;
	static const struct {
		uint64_t (*bytes_at)(uint64_t ms);
		double least, most, rise_per_s;
	} cases[] = {
		{ leak, 1, 1, 5000 },
		{ leak_under_churn, 0.85, 1, 5000 },
		{ leak_freed_at_exit, 0.85, 1, 5000 },
		{ cache, 0, 0.2, 0 },
		{ churn, 0, 0.2, 0 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trend trend = { 0 };
		for (uint64_t ms = 0; ms < 1000; ms++)
			trend_hold(&trend, cases[i].bytes_at(ms), (ms + 1) * NS_PER_MS);
		struct trend_fit fit = trend_fit(&trend);
		assert_true(fit.steadiness >= cases[i].least && fit.steadiness <= cases[i].most);
		assert_float_equal(fit.rise_per_s, cases[i].rise_per_s, 250);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_agree_with_an_array),
		cmocka_unit_test(mappings_agree_with_a_page_table),
		cmocka_unit_test(a_late_realloc_leaves_the_next_owner_its_block),
		cmocka_unit_test(trends_tell_leaks_from_caches),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
