/* What `export`, `report` and `sql` do with ClickHouse. */
#pragma once

#include "analysis/fleet/reports.h"
#include "cli/read/scoped_reading.h"

#define CLICKHOUSE_ACCOUNT_HELP \
	"ClickHouse's account comes from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or ~/.netrc.\n"

struct fleet_export {
	string_vector urls;
	const char *cluster; /* may be NULL */
	bool follows;
};

/** Sets *status as a reading command does. */
struct error *fleet_export_run(const struct fleet_export *export, const char *const *paths,
			       size_t path_count, int *status);

/**
 * Connect, and warn of traces that are loaded only in part. It sets the times of the input's scope,
 * and its loss to that of the traces in it.
 */
struct error *fleet_reading_open(const char *url, struct scoped_reading *input,
				 struct clickhouse **out);
