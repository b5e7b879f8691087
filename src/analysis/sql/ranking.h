/*
 * Finds exact percentiles by nearest rank, in bounded memory. The values lie in a spill, as keys
 * that sort like them (sort_keys.h). A radix selection finds the wanted key a digit at a time.
 */
#pragma once

#include "analysis/facts/trace_set.h"
#include "analysis/sql/spill.h"
#include "analysis/sql/tables/cell.h"

/** Some keys that follow each other in the spill. */
struct key_extent {
	uint64_t offset, count;
	uint64_t least, most;
};

struct ranking {
	const struct spill *spill;
	const struct key_extent *extents;
	size_t extent_count;
	bool is_of_reals;
	uint64_t integer_count; /* if so, how many of the first keys are still those of integers */
	struct trace_set *set;	/* which may cancel it */
};

/** It must have some key. */
struct error *ranking_find(const struct ranking *ranking, double percent, struct cell *out);
