/* Any expression that compiles must run, whatever its operands turn out to be. */
#include "inprocess/filter/filter.h"

#include "base/error.h"

#include <assert.h>
#include <string.h>

static bool fetch(void *filter, uint32_t operand, struct filter_value *value)
{
	static const struct filter_value values[] = {
		{ FILTER_INTEGER, .integer = INT64_MIN },
		{ FILTER_FLOAT, .real = 0.5 },
		{ FILTER_TEXT, .text = "text", .length = 4 },
	};
	assert(operand < ((struct filter *)filter)->operand_count);
	*value = values[operand % ARRAY_SIZE(values)];
	return operand != 5;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static struct filter filter;
	AUTO_FREE char *expression = strndup(size ? data : "", size);
	AUTO(error_free) struct error *err = filter_compile(expression, &filter);
	if (!err)
		filter_run(&filter, fetch, &filter);
	return 0;
}
