/*
 * The fleet's tables on ClickHouse: one for each of the built-in tables of `tracelight sql`, with
 * its columns and then `trace`, `trace_id` and `seq`. `seq` is the row's number in its table and
 * trace, which is the same in every load, so that an interrupted load can be resumed.
 *
 * The hosts of a fleet are not upgraded all at once. So the layout's version changes only when an
 * earlier release could no longer load into it. A table that is added to SQL is simply created by
 * the next load, and the ledger (ledger.h) knows which traces it lacks.
 */
#pragma once

#include "analysis/fleet/clickhouse.h"
#include "analysis/sql/tables/tables.h"

#define FLEET_LAYOUT_VERSION 1
#define FLEET_LOCAL_SUFFIX "_local"

/*
 * Rows are sharded in blocks of this many, so that a batch makes a part on only one shard. If it
 * were spread over all, the parts that each must merge would grow with the fleet.
 */
#define FLEET_SHARD_ROWS 262144

struct fleet_table {
	const struct sql_table *sql;
	size_t column_count; /* its first so many */
	column_set nullable; /* text is empty rather than null, and the integers of a key are 0 */
	bool is_of_release;  /* the first release has it too, so its columns must not change */
};

enum {
	FLEET_EVENTS = 0 /* the place of `events` among the tables */
};

/** It starts zeroed. */
struct fleet_tables {
	struct sql_tables sql;
	VECTOR(struct fleet_table) all;
};

void fleet_tables_list(struct fleet_tables *tables);
void fleet_tables_fini(struct fleet_tables *tables);

const char *fleet_column_type(const struct fleet_table *table, size_t column);

/**
 * Create what is missing, on every server of the cluster if one is named. `servers` are those that
 * the user gave, at least one.
 */
struct error *fleet_create_tables(struct clickhouse *const *servers, size_t count,
				  const char *cluster);

/** Fails, saying what to do, unless the server has the tables. */
struct error *fleet_check_tables(struct clickhouse *server);
