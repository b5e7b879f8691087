#include "trace/time_range.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

static bool accept(const char **at, char c)
{
	return **at == c && ++*at;
}

static bool accept_number(const char **at, int64_t least, int64_t most, int64_t *number)
{
	const char *start = *at;
	for (*number = 0; isdigit((unsigned char)**at) && *number <= most; ++*at)
		*number = *number * 10 + (**at - '0');
	return *at > start && *number >= least && *number <= most;
}

static bool accept_part(const char **at, int least, int most, int *part)
{
	int64_t number;
	bool is_valid = accept_number(at, least, most, &number);
	*part = (int)number;
	return is_valid;
}

static void accept_fraction(const char **at, int64_t *ns)
{
	if (**at != '.' || !isdigit((unsigned char)(*at)[1]))
		return;
	++*at;
	for (int64_t weight = NS_PER_SEC / 10; weight && isdigit((unsigned char)**at); weight /= 10)
		*ns += (*(*at)++ - '0') * weight;
}

static bool accept_time_of_day(const char **at, struct time_point *point)
{
	if (!accept_part(at, 0, 23, &point->hour) || !accept(at, ':') ||
	    !accept_part(at, 0, 59, &point->minute))
		return false;
	if (!accept(at, ':'))
		return true;
	bool is_valid = accept_part(at, 0, 60, &point->second);
	accept_fraction(at, &point->ns);
	return is_valid;
}

static int days_in_month(int year, int month)
{
	struct tm day_before_next_month = { .tm_year = year - 1900, .tm_mon = month };
	timegm(&day_before_next_month);
	return day_before_next_month.tm_mday;
}

static bool accept_point(const char **at, struct time_point *point)
{
	char after_digits = (*at)[strspn(*at, "0123456789")];
	point->needs_date = after_digits == ':';
	if (point->needs_date)
		return accept_time_of_day(at, point);
	if (after_digits == '-' && **at != '-') {
		if (!accept_part(at, 1678, 2261, &point->year) || !accept(at, '-') ||
		    !accept_part(at, 1, 12, &point->month) || !accept(at, '-') ||
		    !accept_part(at, 1, days_in_month(point->year, point->month), &point->day))
			return false;
		if ((**at != ' ' && **at != 'T') || !isdigit((unsigned char)(*at)[1]))
			return true;
		++*at;
		return accept_time_of_day(at, point);
	}

	bool is_negative = accept(at, '-');
	int64_t seconds;
	if (!accept_number(at, 0, INT64_MAX / NS_PER_SEC - 1, &seconds))
		return false;
	accept_fraction(at, &point->ns);
	point->ns = (is_negative ? -1 : 1) * (seconds * (int64_t)NS_PER_SEC + point->ns);
	point->is_absolute = true;
	return true;
}

struct error *time_point_parse(const char *text, struct time_point *point)
{
	// Brackets are there when a time is copied from a printed line.
	const char *at = text + strspn(text, " [");
	*point = (struct time_point){ .is_set = true };
	if (accept_point(&at, point) && !at[strspn(at, " ]")])
		return NULL;
	return error_new(
		ERROR_USAGE,
		"'%s' is not a time; write [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], or seconds "
		"as 'print --clock-seconds' shows them",
		text);
}

struct error *time_range_parse(const char *text, struct time_point *begin, struct time_point *end)
{
	AUTO_FREE char *first = xstrdup(text);
	char *comma = strchr(first, ',');
	if (!comma)
		return error_new(ERROR_USAGE, "'%s' is not a time range; write BEGIN,END", text);
	*comma = '\0';
	return time_point_parse(first, begin) ?: time_point_parse(comma + 1, end);
}

int64_t time_point_resolve(const struct time_point *point, int64_t start_ns, bool is_utc)
{
	if (point->is_absolute)
		return point->ns;

	struct tm calendar = { .tm_year = point->year - 1900,
			       .tm_mon = point->month - 1,
			       .tm_mday = point->day };
	time_t start_s = start_ns / (int64_t)NS_PER_SEC;
	if (point->needs_date)
		(is_utc ? gmtime_r : localtime_r)(&start_s, &calendar);
	calendar.tm_hour = point->hour;
	calendar.tm_min = point->minute;
	calendar.tm_sec = point->second;
	calendar.tm_isdst = -1;
	__int128 ns = (__int128)(is_utc ? timegm : mktime)(&calendar) * NS_PER_SEC + point->ns;
	return (int64_t)MAX(MIN(ns, INT64_MAX), INT64_MIN);
}
