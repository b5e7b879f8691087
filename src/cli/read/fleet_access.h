/* What `report`, `sql` and `export` do with ClickHouse. Only tracelight-full has the code. */
#pragma once

#include "cli/read/scoped_reading.h"

#define CLICKHOUSE_ACCOUNT_HELP \
	"ClickHouse's account comes from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or ~/.netrc."

struct clickhouse;
struct clickhouse_request;

struct fleet_export {
	string_vector urls;
	const char *cluster; /* may be NULL */
	bool follows;
	const span_rule_vector *rules;
};

struct fleet_access {
	/**
	 * Connect, and warn of traces that are loaded only in part. It sets the times of the
	 * input's scope, and its loss to that of the traces in it.
	 */
	struct error *(*open)(const char *url, struct scoped_reading *input,
			      struct clickhouse **out);
	struct error *(*sum)(struct clickhouse *server, struct arena *arena, struct report *report);
	/** Warn of the traces that the tables of a query lack. */
	struct error *(*tell_lacks)(struct clickhouse *server, const char *query);
	struct error *(*send)(struct clickhouse *server, const struct clickhouse_request *request);
	void (*quote)(struct text *sql, const char *string);
	/** Sets *status as a reading command does. */
	struct error *(*load)(const struct fleet_export *export, const char *const *paths,
			      size_t path_count, int *status);
	void (*close)(struct clickhouse *server);
};

/** NULL in the other programs, which then have tracelight-full run the command. */
extern const struct fleet_access *fleet_access, clickhouse_access;
