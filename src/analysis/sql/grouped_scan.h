/*
 * A grouped scan gives another scan's rows in the order of a GROUP BY. SQLite would sort all the
 * rows. A trace has many rows and few groups, so it is faster to hash the rows into groups, and
 * sort only the groups.
 */
#pragma once

#include "analysis/sql/pushdown.h"

/** Reads all of `rows` at once. The pushdown must outlive the new scan. */
struct error *grouped_scan_open(const struct pushdown *pushdown, struct scan *rows,
				struct scan **out);
