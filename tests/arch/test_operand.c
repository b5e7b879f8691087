/* The operands that compilers write for a static probe's arguments, on x86-64. */
#include "arch/operand.h"

#include "base/compiler.h"
#include "support/unit.h"

#include <string.h>

#define MEMORY .kind = PROBE_OPERAND_MEMORY

static void test_each_form_is_read(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		struct probe_operand want;
	} cases[] = {
		{ "$-5", { .kind = PROBE_OPERAND_CONSTANT, .number = -5 } },
		{ "%edi", { .kind = PROBE_OPERAND_REGISTER, .base = REGISTER(di) } },
		{ "%ah", { .kind = PROBE_OPERAND_REGISTER, .base = REGISTER(ax) + 1 } },
		{ "-16(%rbp)", { MEMORY, .base = REGISTER(bp), .number = -16 } },
		{ "(%r8,%r9)",
		  { MEMORY, .base = REGISTER(r8), .index = REGISTER(r9), .scale = 1 } },
		{ "(%r8,%r9,4)",
		  { MEMORY, .base = REGISTER(r8), .index = REGISTER(r9), .scale = 4 } },
		{ "sum+8(%rip)", { MEMORY, .base = REGISTER(ip), .number = 8, .symbol = "sum" } },
		{ "8+sum(%rip)", { MEMORY, .base = REGISTER(ip), .number = 8, .symbol = "sum" } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct probe_operand got, want = cases[i].want;
		const char *symbol = want.symbol ?: "";
		if (!probe_operand_parse(cases[i].text, &got) || got.kind != want.kind ||
		    got.base != want.base || got.index != want.index || got.scale != want.scale ||
		    got.number != want.number || got.symbol_length != strlen(symbol) ||
		    memcmp(got.symbol ?: "", symbol, got.symbol_length) != 0)
			fail_msg("%s is misread", cases[i].text);
	}
}

static void test_other_forms_are_refused(void **state)
{
	(void)state;
	static const char *const texts[] = { "",	  "$sum",      "%xmm0",	    "sum",
					     "(,%rax,4)", "a+b(%rip)", "-sum(%rip)" };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (probe_operand_parse(texts[i], &(struct probe_operand){ 0 }))
			fail_msg("'%s' is accepted", texts[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_each_form_is_read),
					    cmocka_unit_test(test_other_forms_are_refused) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
