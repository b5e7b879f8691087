/* What `diff` and `check` share: the traces of the two sides, and measuring each. */
#pragma once

#include "analysis/compare/measure.h"
#include "cli/read/scoped_reading.h"

struct side {
	string_vector paths;
	struct time_point begin, end;
	run_vector runs; /* once read: one for each path */
};

/** The caller fills in the sides' paths and ranges, the rules and the metrics. */
struct comparing {
	struct side base, new;
	string_vector span_rules;
	metric_vector metrics;
};

void comparing_fini(struct comparing *comparing);

/** Reads the two sides at once. Warnings are told, with the path of their trace. */
struct error *comparing_read(struct comparing *comparing);
