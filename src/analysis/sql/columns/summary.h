/*
 * A summary has a "partial" row for each set of values that some keys take in a table. It has the
 * keys, the number of rows, and the count, sum, extremes and values of each "measure". SQLite can
 * then work out a query's aggregates from the few partial rows, in place of the table's many.
 *
 * Each worker has partial rows of its own, so two may have the same keys. They come in the order of
 * their first rows in the table, as SQLite would have met them.
 */
#pragma once

#include "analysis/sql/columns/block_reader.h"
#include "analysis/sql/spill.h"
#include "analysis/sql/tables/scan.h"

enum {
	MAX_SUMMARY_KEYS = 16
};

/** The columns that a summary has for each measure. */
enum measure_part {
	MEASURE_COUNT,
	MEASURE_SUM,
	MEASURE_LEAST,
	MEASURE_MOST,
	MEASURE_VALUES, /* an array of struct key_extent, as a blob */
	MEASURE_PARTS,
};

struct measure {
	const struct formula *value; /* a number, unless it is only counted */
	unsigned parts;		     /* a bit for each that is wanted */
	bool is_summed_as_real;	     /* as in avg() */
};

struct summary_request {
	const struct source *source;
	formula_vector conditions, keys;
	VECTOR(struct measure) measures;
	struct spill *values;
	uint64_t most_uses; /* how often a join may repeat a partial row; 1 if there is none */

	/* A bit for each key. Where the first are the same, the second must be so too. */
	unsigned deciding_keys, decided_keys;
};

/** The first column is the number of rows. The keys come next, and then the measures. */
static inline size_t summary_column(size_t key_count, size_t measure, enum measure_part part)
{
	return 1 + key_count + measure * MEASURE_PARTS + part;
}

struct summary;

/**
 * Gives NULL if the partial rows do not fit in memory, or if what SQLite makes of them could differ
 * from what it makes of the table's rows. A sum of reals depends on their order, so it is right
 * only if SQLite merges no partial rows. The request must outlive the summary.
 */
struct error *summary_make(const struct summary_request *request, size_t *bytes_left,
			   struct summary **out);
void summary_free(struct summary *summary);
DEFINE_AUTO(summary_free, struct summary *)

NEVER_NULL struct scan *summary_scan_open(const struct summary *summary);
