/*
 * Reports over all the traces in a fleet. ClickHouse does the summing, and its sums go into the
 * same structures as a local report's, so that they are printed alike.
 */
#pragma once

#include "analysis/fleet/clickhouse.h"
#include "analysis/reports/cpu_report.h"
#include "analysis/reports/span_report.h"
#include "analysis/reports/summary.h"

/** What the loaded traces in a range of time lack. */
struct fleet_gaps {
	struct loss_totals loss;
	uint64_t unfinished_loads;
	uint64_t traces_with_warnings;
};

/** It fails unless the server has the tables. */
struct error *fleet_find_gaps(struct clickhouse *server, int64_t begin_ns, int64_t end_ns,
			      struct fleet_gaps *gaps);

/*
 * Fill a report instead of observing a model, and finish it afterwards. It points into the arena.
 */
struct error *fleet_report(struct clickhouse *server, struct arena *arena, struct report *report);
struct error *fleet_report_calls(struct clickhouse *server, struct arena *arena,
				 struct span_report *report);

/** The SQL condition on ts, pid and tid for a scope. The caller frees it. */
NEVER_NULL char *scope_condition(const struct report_scope *scope);
