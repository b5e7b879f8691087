/* One text through the parsers of sizes, times, D's options, patterns and lines of /proc/PID/maps.
 */
#include "base/format/units.h"
#include "base/pattern.h"
#include "record/dlang/options.h"
#include "symbols/mapping.h"
#include "trace/time_range.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

static bool is_accepted(struct error *err)
{
	AUTO(error_free) struct error *refusal = err;
	assert(!refusal || refusal->kind == ERROR_USAGE);
	return !refusal;
}

static void try_units(const char *text)
{
	uint64_t count, bytes, duration_ns;
	bool is_size = is_accepted(parse_size(text, &bytes));
	if (is_accepted(parse_count(text, &count)))
		assert(is_size && bytes == count);
	if (is_accepted(parse_duration(text, &duration_ns)))
		assert(*format_duration(duration_ns).text);
	parse_rate(text, &duration_ns);
}

static void try_times(const char *text)
{
	struct time_point begin, end;
	if (is_accepted(time_point_parse(text, &begin)) ||
	    is_accepted(time_range_parse(text, &begin, &end))) {
		assert(time_point_resolve(&begin, INT64_MIN, true) <=
		       time_point_resolve(&begin, INT64_MAX, true));
	}
}

/* A pattern, a space and a name. Without its other wildcards, the shell's matching is the same. */
static void try_pattern(const char *text)
{
	AUTO_FREE char *pattern = xstrdup(text);
	char *name = pattern;
	strsep(&name, " ");
	if (!name)
		return;
	bool matches = pattern_matches(pattern, name, strlen(name));
	if (!strpbrk(pattern, "?[") && (!*pattern || name[-2] != '\\'))
		assert(matches == (fnmatch(pattern, name, 0) == 0));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);
	try_units(text);
	try_times(text);
	try_pattern(text);
	struct script_options options = options_default();
	is_accepted(options_set(&options, text));
	struct mapping mapping;
	if (mapping_parse(text, &mapping))
		assert(mapping.size && !strchr(mapping.path, '\n'));
	return 0;
}
