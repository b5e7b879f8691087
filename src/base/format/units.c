#include "base/format/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

struct unit {
	const char *suffix; /* NULL ends a table */
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "", 1 },	    { "b", 1 },	       { "k", 1 << 10 },   { "kb", 1 << 10 },
	{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
	{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL, 0 },
};

static const struct unit time_units[] = {
	{ "", NS_PER_SEC },
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_SEC },
	{ "m", 60 * NS_PER_SEC },
	{ "min", 60 * NS_PER_SEC },
	{ "h", 3600 * NS_PER_SEC },
	{ NULL, 0 },
};

static const struct unit no_units[] = { { "", 1 }, { NULL, 0 } };

/* False unless the text is a decimal number and unit that come to a whole 64-bit value. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *out)
{
	enum {
		MAX_DIGITS = 24
	}; // times the largest scale, this still fits in 128 bits
	unsigned __int128 value = 0;
	unsigned __int128 divisor = 1;
	int digits = 0;

	for (bool in_fraction = false; isdigit((unsigned char)*text) || *text == '.'; text++) {
		if (*text == '.' ? in_fraction : ++digits > MAX_DIGITS)
			return false;
		if (*text == '.') {
			in_fraction = true;
			continue;
		}
		value = value * 10 + (*text - '0');
		divisor *= in_fraction ? 10 : 1;
	}
	text += strspn(text, " ");
	while (units->suffix && strcasecmp(units->suffix, text) != 0)
		units++;
	value *= units->scale;
	if (!digits || !units->suffix || value % divisor || value / divisor > UINT64_MAX)
		return false;
	*out = value / divisor;
	return true;
}

struct error *parse_count(const char *text, uint64_t *count)
{
	if (parse_scaled(text, no_units, count))
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a whole number", text);
}

struct error *parse_size(const char *text, uint64_t *bytes)
{
	if (parse_scaled(text, size_units, bytes))
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a size, such as 4096, 64k or 2M", text);
}

struct error *parse_duration(const char *text, uint64_t *duration_ns)
{
	if (parse_scaled(text, time_units, duration_ns))
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a time, such as 250ms, 1.5s or 2m", text);
}

struct unit_text format_size(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	int power = bytes ? (63 - __builtin_clzll(bytes)) / 10 : 0;
	uint64_t unit = 1ULL << (10 * power);
	struct unit_text out;
	snprintf(out.text, sizeof(out.text), "%.*f %s", bytes % unit ? 1 : 0,
		 (double)bytes / (double)unit, names[power]);
	return out;
}

struct unit_text format_count(uint64_t count)
{
	char digits[21];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct unit_text out = { "" };
	char *next = out.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return out;
}

struct unit_text format_duration(uint64_t duration_ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	double value = (double)duration_ns;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(names); unit++)
		value /= 1000;
	int decimals = unit ? (value < 9.995) + (value < 99.95) : 0;
	struct unit_text out;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, names[unit]);
	return out;
}
