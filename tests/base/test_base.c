#include "support/unit.h"

#include "base/arena.h"
#include "base/cursor.h"
#include "base/format/json.h"
#include "base/format/units.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>

static void errors_gather_context(void **state)
{
	(void)state;
	struct error *err = error_wrap(error_os(ENOENT, "opening %s", "a"), "reading %d", 7);
	assert_int_equal(err->os_errno, ENOENT);
	assert_fails_with(err, "reading 7: opening a: No such file or directory");
}

static void units_parse(void **state)
{
	(void)state;
	static const struct {
		const char *why, *text;
		struct error *(*parse)(const char *, uint64_t *);
		uint64_t want; /* 0: refused */
	} cases[] = {
		{ "a bare time is seconds", "40", parse_duration, 40 * NS_PER_SEC },
		{ "fractions stay exact", "1.5ms", parse_duration, 1500000 },
		{ "m is minutes", "2m", parse_duration, 120 * NS_PER_SEC },
		{ "below a nanosecond", "0.5ns", parse_duration, 0 },
		{ "negative", "-1s", parse_duration, 0 },
		{ "a unit alone", "s", parse_duration, 0 },
		{ "two points", "1.2.3", parse_duration, 0 },
		{ "either letter case", "64K", parse_size, 65536 },
		{ "as we print it", "1.5 MiB", parse_size, 3 << 19 },
		{ "past 64 bits", "99999999999G", parse_size, 0 },
		{ "the largest count", "18446744073709551615", parse_count, UINT64_MAX },
		{ "counts have no unit", "4k", parse_count, 0 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value = 0;
		AUTO(error_free) struct error *err = cases[i].parse(cases[i].text, &value);
		if (value != cases[i].want || !err != !!cases[i].want)
			fail_msg("%s", cases[i].why);
	}
}

static void units_format(void **state)
{
	(void)state;
	assert_string_equal(format_size(0).text, "0 B");
	assert_string_equal(format_size(32 << 20).text, "32 MiB");
	assert_string_equal(format_size(1536).text, "1.5 KiB");
	assert_string_equal(format_count(999).text, "999");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void patterns_agree_with_fnmatch(void **state)
{
	(void)state;
	static const char *const pieces[] = { "a", "b", "*", "\\*", "\\\\" };
	uint64_t seed = 1;
	for (int round = 0; round < 20000; round++) {
		char pattern[16] = "";
		char text[8] = "";
		char *end = pattern;
		for (uint64_t n = random_next(&seed) % 6; n; n--)
			end = stpcpy(end, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
		for (uint64_t n = random_next(&seed) % 7; n; n--)
			text[n - 1] = "aab*\\"[random_next(&seed) % 5];
		if (pattern_matches(pattern, text, strlen(text)) != !fnmatch(pattern, text, 0))
			fail_msg("'%s' against '%s'", pattern, text);
	}
}

static void map_keeps_every_key(void **state)
{
	(void)state;
	AUTO(arena_free) struct arena *arena = arena_new();
	struct map map = { 0 };
	for (int key = 0; key < 5000; key++)
		map_put(&map, &key, sizeof(key), arena_printf(arena, "%d", key));
	for (int key = 0; key < 5000; key++)
		assert_int_equal(strtol(map_get(&map, &key, sizeof(key)), NULL, 10), key);
	assert_null(map_get(&map, "absent", 6));
	map_fini(&map);
}

static void cursor_stays_in_bounds(void **state)
{
	(void)state;
	const char bytes[] = { 'a', '\0', 'b', 'c' };
	struct cursor cursor = cursor_over(bytes, sizeof(bytes));
	assert_string_equal(cursor_string(&cursor), "a");
	assert_null(cursor_string(&cursor));
	assert_int_equal(cursor_read(&cursor, uint8_t), 0);
	assert_true(cursor.overrun);
}

static void json_with_letters_beyond_ascii_is_parsed_strictly(void **state)
{
	(void)state;
	const char *good = "{\"name\":\"Zoë\"}", *bad = "{\"name\":\"Zoë\",}";
	AUTO_JSON json_object *message = NULL;
	assert_fails_with(message_parse(bad, strlen(bad), &message), "bad JSON at byte 15");
	assert_null(message_parse(good, strlen(good), &message));
	assert_string_equal(message_text(message), good);
}

static void only_whole_words_are_in_a_list(void **state)
{
	(void)state;
	static const struct {
		const char *why, *word;
		bool want;
	} cases[] = {
		{ "the first", "readv", true },
		{ "after a longer one that starts alike", "read", true },
		{ "the last", "pwrite", true },
		{ "the end of one", "write", false },
		{ "the start of one", "pw", false },
		{ "two of them", "readv read", false },
		{ "nothing", "", false },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (is_one_of(cases[i].word, "readv read pwrite") != cases[i].want)
			fail_msg("%s", cases[i].why);
}

static void a_slot_beyond_the_end_adds_zeroed_items(void **state)
{
	(void)state;
	AUTO_VECTOR string_vector words = { 0 };
	strings_add(&words, "a", "stale");
	words.count = 1;
	*vector_slot(&words, 20) = "z";
	assert_string_equal(*vector_slot(&words, 0), "a");
	assert_null(words.items[1]);
	assert_string_equal(words.items[20], "z");
	assert_int_equal(words.count, 21);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(errors_gather_context),
		cmocka_unit_test(units_parse),
		cmocka_unit_test(units_format),
		cmocka_unit_test(patterns_agree_with_fnmatch),
		cmocka_unit_test(map_keeps_every_key),
		cmocka_unit_test(only_whole_words_are_in_a_list),
		cmocka_unit_test(a_slot_beyond_the_end_adds_zeroed_items),
		cmocka_unit_test(cursor_stays_in_bounds),
		cmocka_unit_test(json_with_letters_beyond_ascii_is_parsed_strictly),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
