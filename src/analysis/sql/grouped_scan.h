/*
 * The rows of a scan in the order of a GROUP BY. SQLite would sort them all; a trace has many rows
 * and few groups, so here rows are hashed into groups, and only the groups are sorted.
 */
#pragma once

#include "analysis/sql/pushdown.h"

/** Takes all rows of the scan. The plan must outlive the new one. */
struct error *grouped_scan_open(const struct pushdown *pushdown, struct scan *rows,
				struct scan **out);
