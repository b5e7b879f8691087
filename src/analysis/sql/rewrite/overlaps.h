/*
 * A join on overlapping times has a condition such as `c.ts + c.duration_ns > s.ts`, which SQLite
 * cannot hand to a scan. So one that follows from it is added, on the table's hidden END_COLUMN.
 */
#pragma once

#include "analysis/sql/rewrite/scope.h"

/** Returns whether it added any. */
bool rewrite_overlaps(struct statement *statement, const struct select *select);
