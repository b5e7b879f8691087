/* A limit that parses must be one that `check` can judge, and mean the same as it is printed. */
#include "analysis/compare/limit.h"

#include <assert.h>
#include <math.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct limit limit, again;
	AUTO(error_free)
	struct error *err =
		limit_parse(arena, arena_strndup(arena, size ? data : "", size), &limit);
	if (err)
		return 0;
	const struct metric *metric = &limit.metric;
	assert(isfinite(limit.amount) && limit.amount >= 0);
	assert(isfinite(limit.factor) && (limit.factor == 0 || limit.factor >= 1));
	assert(metric->percent > 0 && metric->percent <= 100);
	assert(limit.name ? *limit.name : metric_adds_up(metric));
	assert(!metric->per || (*metric->per && !metric_is_typical(metric)));
	if (*limit.text == '\xef') // a second byte-order mark would be dropped in its turn
		return 0;
	err = limit_parse(arena, limit.text, &again);
	assert(!err && again.amount == limit.amount && again.metric.figure == metric->figure &&
	       !strcmp(again.name ?: "", limit.name ?: ""));
	return 0;
}
