/*
 * The fleet's tables on ClickHouse. Each has the columns of the table of the same name in
 * `tracelight sql`, and then `trace`, `trace_id` and `seq`. `seq` is the row's number in its table
 * and trace, which is the same in every load, so that an interrupted load can be resumed.
 */
#pragma once

#include "analysis/fleet/clickhouse.h"
#include "analysis/sql/tables/fact_rows.h"

#define FLEET_LAYOUT_VERSION 1

enum fleet_table_index {
	FLEET_EVENTS,
	FLEET_SYSCALLS,
	FLEET_UNMATCHED_EXITS,
	FLEET_SAMPLES,
	FLEET_STACKS,
	FLEET_TABLE_COUNT,
};

struct fleet_table {
	const char *name;
	struct column columns[MAX_FACT_COLUMNS];
	size_t column_count;
	const struct fact_table *facts; /* NULL for the events */
};

struct fleet_table fleet_table(enum fleet_table_index index);

/** On ClickHouse, text is empty rather than null, and `ts` and `stack` are never null. */
bool column_is_nullable(const struct column *column);

/**
 * Create what is missing, on every server of the cluster if one is named. `servers` are those that
 * the user gave, at least one.
 */
struct error *fleet_create_tables(struct clickhouse *const *servers, size_t count,
				  const char *cluster);

/** Fails, saying what to do, unless the server has the tables. */
struct error *fleet_check_tables(struct clickhouse *server);
