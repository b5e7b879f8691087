/* Points in time as users type them, in babeltrace2's forms. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct time_point {
	bool is_set;
	bool needs_date; /* it is a time of day, on the date on which the trace starts */
	int year, month, day, hour, minute, second;
	bool is_absolute; /* seconds from the clock's origin; then only `ns` counts */
	int64_t ns;
};

/** `YYYY-MM-DD [hh:mm[:ss[.n]]]`, `hh:mm[:ss[.n]]` or `[-]seconds[.n]`. Fails with ERROR_USAGE. */
struct error *time_point_parse(const char *text, struct time_point *point);

/** `BEGIN,END` or `[BEGIN,END]`. */
struct error *time_range_parse(const char *text, struct time_point *begin, struct time_point *end);

/** Nanoseconds from the origin. `start_ns` matters only if the point needs a date. */
int64_t time_point_resolve(const struct time_point *point, int64_t start_ns, bool is_utc);
