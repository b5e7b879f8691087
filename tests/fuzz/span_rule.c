/* A rule that parses must mean the same when it is written out and parsed again. */
#include "analysis/model/spans/span_rule.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct span_rule rule, again;
	const char *spec = arena_strndup(arena, size ? data : "", size);
	AUTO(error_free) struct error *err = span_rule_parse(arena, spec, &rule);
	if (err || strlen(spec) == SPAN_RULE_MAX_BYTES)
		return 0;
	err = span_rule_parse(arena,
			      arena_printf(arena, "%s=%s ..%s%s%s", rule.name, rule.begin, rule.end,
					   rule.field ? "/" : "", rule.field ?: ""),
			      &again);
	assert(!err && !strcmp(rule.name, again.name) && !strcmp(rule.begin, again.begin) &&
	       !strcmp(rule.end, again.end) && !strcmp(rule.field ?: "", again.field ?: ""));
	return 0;
}
