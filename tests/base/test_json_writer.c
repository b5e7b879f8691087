/* The JSON writer: commas, escapes, and values that cross the sink's flushes. */
#include "base/format/json.h"

#include "support/unit.h"

#include <math.h>

/* Runs the statements, which write to `json`, and compares all that they wrote. */
#define assert_writes(expected, ...)                                         \
	do {                                                                 \
		AUTO_SCRATCH struct scratch scratch = { 0 };                 \
		struct json_writer *json = &(struct json_writer){ 0 };       \
		json->sink = scratch_begin(&scratch);                        \
		__VA_ARGS__;                                                 \
		assert_string_equal(scratch_text(&scratch).bytes, expected); \
	} while (0)

static void put_rows(struct json_writer *json)
{
	json_begin_array(json, NULL);
	for (int i = 0; i < 2; i++) {
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_if_any(json, "absent", "");
		json_begin_array(json, "a");
		json_end_array(json);
		json_put_int_or_null(json, "b", i, -i);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_document(json);
}

static void test_commas_come_between_values_alone(void **state)
{
	(void)state;
#define ROWS "[\n{\"a\":[],\"b\":null},\n{\"a\":[],\"b\":-1}]\n"
	assert_writes(ROWS ROWS, put_rows(json), put_rows(json));
}

static void test_keys_and_strings_are_escaped(void **state)
{
	(void)state;
	static const struct {
		const char *bytes, *json;
	} cases[] = {
		{ "", "\"\"" },
		{ " !#[]~/", "\" !#[]~/\"" },
		{ "a\"\\\n\t", "\"a\\\"\\\\\\n\\t\"" },
		{ "\x1b\x7f\xc2\x9b", "\"\\u001b\\u007f\\u009b\"" }, // a terminal would obey these
		{ "é€😀", "\"é€😀\"" },
		{ "\xff\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\"" }, // not UTF-8
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *bytes = cases[i].bytes;
		AUTO_FREE char *pair = xasprintf("%s:%s", cases[i].json, cases[i].json);
		assert_writes(pair, json_put_string(json, bytes, bytes));
		assert_writes(pair, json_put_text(json, bytes, bytes, strlen(bytes)));
	}
	assert_writes("\"\"k\"\":\"\"\\\"\"\"\"", json->doubles_quotes = true,
		      json_put_string(json, "k", "\""));
}

static void test_doubles(void **state)
{
	(void)state;
	assert_writes("2.0,\"NaN\",\"-Infinity\"", json_put_double(json, NULL, 2),
		      json_put_double(json, NULL, NAN), json_put_double(json, NULL, -INFINITY));
	assert_writes("2,0.5,1.7976931348623157e+308", json_put_number(json, NULL, 2),
		      json_put_number(json, NULL, 0.5), json_put_number(json, NULL, INFINITY));
}

static void test_long_keys_and_strings_cross_flushes(void **state)
{
	(void)state;
	for (size_t length = 1000; length < 200000; length += length / 3) {
		AUTO_FREE char *word = memset(xcalloc(length + 1, 1), 'x', length);
		AUTO_FREE char *pair = xasprintf("\"%s\":\"%s\"", word, word);
		AUTO_FREE char *pairs = xasprintf("%s,%s", pair, pair);
		assert_writes(pairs, json_put_string(json, word, word),
			      json_put_text(json, word, word, length));
	}
}

static void test_a_tree_keeps_null_items_and_nul_bytes(void **state)
{
	(void)state;
	const char *message = "{\"a\":[1,null,true,0.5],\"b\":\"x\\u0000y\",\"c\":null,\"d\":{}}";
	AUTO_JSON json_object *tree = NULL;
	assert_null(message_parse(message, strlen(message), &tree));
	assert_writes(message, json_put_tree(json, NULL, tree));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_commas_come_between_values_alone),
		cmocka_unit_test(test_keys_and_strings_are_escaped),
		cmocka_unit_test(test_doubles),
		cmocka_unit_test(test_long_keys_and_strings_cross_flushes),
		cmocka_unit_test(test_a_tree_keeps_null_items_and_nul_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
