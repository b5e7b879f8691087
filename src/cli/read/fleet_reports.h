/* Where `report --clickhouse` gets its figures. Only the second program has the code for that. */
#pragma once

#include "analysis/reports/cpu_report.h"
#include "analysis/reports/span_report.h"
#include "cli/read/scoped_reading.h"

struct clickhouse;

struct fleet_reports {
	/**
	 * Connect, and warn of traces that are loaded only in part. It sets the times of the
	 * input's scope, and its loss to that of the traces in it.
	 */
	struct error *(*open)(const char *url, struct scoped_reading *input,
			      struct clickhouse **out);
	struct error *(*sum_calls)(struct clickhouse *server, struct arena *arena,
				   struct span_report *report);
	struct error *(*sum_cpu)(struct clickhouse *server, struct arena *arena,
				 struct cpu_report *report);
	void (*close)(struct clickhouse *server);
};

/** NULL in the first program. */
extern const struct fleet_reports *fleet_reports;
