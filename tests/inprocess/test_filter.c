#include "inprocess/filter/filter.h"

#include "base/text.h"
#include "support/unit.h"

static struct filter filter;

static bool fetch(void *context, uint32_t index, struct filter_value *value)
{
	(void)context;
	const char *name = filter_part_name(&filter, &filter.operands[index], 0);
	if (strcmp(name, "six") == 0)
		*value = (struct filter_value){ FILTER_INTEGER, .integer = 6 };
	else if (strcmp(name, "half") == 0)
		*value = (struct filter_value){ FILTER_FLOAT, .real = 0.5 };
	else if (strcmp(name, "word") == 0)
		*value = (struct filter_value){ FILTER_TEXT, .text = "a*b\"and more", .length = 4 };
	else
		return false;
	return true;
}

static void test_results(void **state)
{
	static const struct {
		const char *why, *expression;
		bool want;
	} cases[] = {
		{ "bits bind tighter than comparisons", "six & 3 == 2", true },
		{ "shift, and, xor, or", "1 | 2 ^ 6 & 1 << 2 == 7", true },
		{ "order binds tighter than equality", "1 == six > 5", true },
		{ "and binds tighter than or", "1 || 0 && 0", true },
		{ "parentheses", "(1 || 0) && 0", false },
		{ "logic gives 0 or 1", "(six || 0) == 1 && (six && six) == 1", true },
		{ "literals", "0x10 == 020 && 1e1 == 10 && .5 == half && 0xe == 14", true },
		{ "unary", "-six < +0 && !six == 0 && ~six == -7 && -half <= -0.5", true },
		{ "integers are signed", "0xffffffffffffffff < 0", true },
		{ "shifts are unsigned", "-1 >> 63 == 1", true },
		{ "a shift out of range spoils all", "!(1 << 64) || 1", false },
		{ "so does a negative one", "1 >> -1 || 1", false },
		{ "so does a missing value", "absent == 1 || 1", false },
		{ "unless it is never reached", "1 || absent", true },
		{ "wildcard", "word == \"a*\" && \"*b\\\"\" == word", true },
		{ "plain star", "word == \"a\\*b*\" && word != \"a\\*\"", true },
		{ "a field's star is no wildcard", "word == \"axb\\\"\"", false },
		{ "two fields", "word == word", true },
		{ "text against a number", "word != six", false },
		{ "bits of a float", "(half & 1) == 0", false },
	};
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(filter_compile(cases[i].expression, &filter));
		if (filter_run(&filter, fetch, NULL) != cases[i].want)
			fail_msg("%s: %s", cases[i].why, cases[i].expression);
	}
}

static void test_operands(void **state)
{
	(void)state;
	assert_ok(filter_compile("a.b[3] == a . b [ 3 ] || $ctx.a || $app.p:n", &filter));
	assert_int_equal(filter.operand_count, 3);
	const struct filter_operand *path = &filter.operands[0];
	assert_int_equal(path->part_count, 3);
	assert_string_equal(filter_part_name(&filter, path, 1), "b");
	assert_true(path->is_index[2] && path->parts[2] == 3);
	assert_int_equal(filter.operands[1].scope, FILTER_CONTEXT);
	assert_string_equal(filter_part_name(&filter, &filter.operands[2], 0), "p:n");
}

static void test_errors(void **state)
{
	static const char *const cases[][2] = {
		{ "", "column 1: expected a field" },
		{ "a = 1", "column 3: equality is written ==" },
		{ "a * 2", "no arithmetic" },
		{ "a == 'x'", "double quotes" },
		{ "a == \"x", "column 6: the string has no closing quote" },
		{ "a < \"x\"", "only == and !=" },
		{ "\"x\"", "only == and !=" },
		{ "1 == \"x\"", "cannot be compared" },
		{ "a & 1.5", "only integers" },
		{ "a[b]", "constant" },
		{ "(a", "expected ')'" },
		{ "a b", "expected an operator" },
		{ "09", "no decimal" },
		{ "18446744073709551616", "64 bits" },
		{ "$foo", "$ctx.NAME" },
	};
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(filter_compile(cases[i][0], &filter), cases[i][1]);
}

static void test_limits(void **state)
{
	static const char *const cases[][2] = {
		{ "(", "nested deeper" }, { "1 || 1 && 1 == 1 < 1 | (", "nested deeper" },
		{ "1 || ", "512 steps" }, { "a.", "8 parts" },
		{ "a", "2048 bytes" },
	};
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text text = { 0 };
		for (int count = 0; count < 10000; count++)
			text_printf(&text, "%s", cases[i][0]);
		assert_fails_with(filter_compile(text.bytes, &filter), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_results),
		cmocka_unit_test(test_operands),
		cmocka_unit_test(test_errors),
		cmocka_unit_test(test_limits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
