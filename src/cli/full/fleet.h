/* What `export`, `report` and `sql` do with ClickHouse. */
#pragma once

#include "analysis/fleet/reports.h"
#include "cli/read/fleet_reports.h"

#define CLICKHOUSE_ACCOUNT_HELP \
	"ClickHouse's account comes from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or ~/.netrc."

struct fleet_export {
	string_vector urls;
	const char *cluster; /* may be NULL */
	bool follows;
};

/** Sets *status as a reading command does. */
struct error *fleet_export_run(const struct fleet_export *export, const char *const *paths,
			       size_t path_count, int *status);

extern const struct fleet_reports clickhouse_reports;
