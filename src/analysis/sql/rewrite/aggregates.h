/*
 * Rewrites a SELECT that groups, aggregates or is DISTINCT, to read a summary (columns/summary.h)
 * in place of its main table. SQLite still does all that the formulas cannot:
 *
 *	SELECT upper(name), avg(duration_ns) / 1e6 FROM spans WHERE depth < 2 GROUP BY 1
 *	SELECT upper(key_1), merged_avg(sum_1, count_1) / 1e6 FROM summary WHERE 1 GROUP BY 1
 *
 * Each largest part of an expression that compiles, and is no measure, becomes a key.
 */
#pragma once

#include "analysis/sql/rewrite/scope.h"

/** It changes nothing if it cannot be sure of the same answer. */
struct error *rewrite_aggregates(const struct scope *scope, bool *is_rewritten);
