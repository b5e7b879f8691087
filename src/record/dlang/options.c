#include "record/dlang/options.h"

#include "base/format/units.h"
#include "base/near_names.h"
#include "record/dlang/bpf/shared.h"

#include <ctype.h>
#include <string.h>

#define MIB (1ULL << 20)
#define AT(name) #name, offsetof(struct script_options, name)

static const struct {
	const char *name;
	size_t offset;
	uint64_t least, most; /* a flag has no `most` */
} settable[] = {
	{ AT(aggsize), 1024, 1024 * MIB },
	{ AT(aggsortkey), 0, 0 },
	{ AT(aggsortkeypos), 0, 255 },
	{ AT(aggsortpos), 0, 255 },
	{ AT(aggsortrev), 0, 0 },
	{ AT(bufsize), 1, BUFSIZE_LIMIT },
	{ AT(defaultargs), 0, 0 },
	{ AT(destructive), 0, 0 },
	{ AT(dynvarsize), 1024, 1024 * MIB },
	{ AT(flowindent), 0, 0 },
	{ AT(quiet), 0, 0 },
	{ AT(stackframes), 1, KERNEL_FRAME_LIMIT },
	{ AT(strsize), 1, STRSIZE_LIMIT },
	{ AT(ustackframes), 1, 1024 },
	{ AT(zdefs), 0, 0 },
};

/* They tune parts of DTrace that have no counterpart here. */
static const char *const ignored[] = {
	"aggrate",	"argref",	 "bufresize",  "cleanrate", "evaltime",
	"jstackframes", "jstackstrsize", "mangled",    "nolibs",    "nspec",
	"specsize",	"statusrate",	 "switchrate",
};

struct script_options options_default(void)
{
	return (struct script_options){
		.strsize = 256,
		.bufsize = 8 * MIB,
		.aggsize = 4 * MIB,
		.dynvarsize = 4 * MIB,
		.stackframes = 20,
		.ustackframes = 100,
	};
}

static struct error *no_such_option(const char *name)
{
	AUTO_VECTOR string_vector names = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(settable); i++)
		vector_push(&names, settable[i].name);
	AUTO_FREE char *near = near_names(name, &names);
	return error_new(ERROR_USAGE, "the option '%s' is not supported%s%s", name,
			 near ? "; near names: " : "", near ?: "");
}

static struct error *parse_flag(const char *name, const char *value, uint64_t *flag)
{
	static const char *const words[] = { "0", "1", "no", "yes", "off", "on", "false", "true" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(value ?: "yes", words[i]) == 0) {
			*flag = i % 2;
			return NULL;
		}
	}
	return error_new(ERROR_USAGE, "the option %s is either yes or no, not '%s'", name, value);
}

struct error *options_set(struct script_options *options, const char *setting)
{
	AUTO_FREE char *name = xstrdup(setting);
	char *value = name;
	strsep(&value, "=");
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		if (strcmp(name, ignored[i]) == 0)
			return NULL;
	if (strcmp(name, "bufpolicy") == 0) {
		options->keeps_latest = value && strcmp(value, "ring") == 0;
		return options->keeps_latest || (value && strcmp(value, "switch") == 0)
			       ? NULL
			       : error_new(ERROR_USAGE, "bufpolicy is either switch or ring");
	}

	for (size_t i = 0; i < ARRAY_SIZE(settable); i++) {
		if (strcmp(name, settable[i].name) != 0)
			continue;
		uint64_t *field = (uint64_t *)((char *)options + settable[i].offset), number;
		if (!settable[i].most)
			return parse_flag(name, value, field);
		struct error *err = parse_size(value ?: "", &number);
		if (err)
			return error_wrap(err, "the option %s", name);
		if (number < settable[i].least || number > settable[i].most)
			return error_new(ERROR_USAGE, "the option %s is from %s to %s", name,
					 format_count(settable[i].least).text,
					 format_count(settable[i].most).text);
		*field = number;
		options->strsize = MAX(options->strsize, STRSIZE_LEAST);
		return NULL;
	}
	return no_such_option(name);
}

bool parse_rate(const char *text, uint64_t *interval_ns)
{
	static const struct {
		const char *brief, *full;
		uint64_t ns; /* 0 for hertz */
	} units[] = {
		{ "", "hz", 0 },
		{ "ns", "nsec", 1 },
		{ "us", "usec", NS_PER_US },
		{ "ms", "msec", NS_PER_MS },
		{ "s", "sec", NS_PER_SEC },
		{ "m", "min", 60 * NS_PER_SEC },
		{ "h", "hour", 3600 * NS_PER_SEC },
		{ "d", "day", 86400 * NS_PER_SEC },
	};
	char *unit;
	uint64_t number = strtoull(text, &unit, 10);
	if (!isdigit((unsigned char)*text) || !number)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].brief) != 0 && strcasecmp(unit, units[i].full) != 0)
			continue;
		*interval_ns = units[i].ns ? number * units[i].ns : NS_PER_SEC / number;
		return !units[i].ns || number <= INT64_MAX / units[i].ns;
	}
	return false;
}
