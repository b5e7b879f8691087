/*
 * A join on times may have a condition on a row's end, such as `c.ts + c.duration_ns > s.ts`, which
 * SQLite cannot hand to a scan. So one that follows from it is added: a lower bound on the table's
 * hidden END_COLUMN, or an upper one on its `ts`.
 */
#pragma once

#include "analysis/sql/rewrite/scope.h"

/** Returns whether it added any. */
bool rewrite_overlaps(struct statement *statement, const struct select *select);
