/*
 * Offers the traces' tables to SQLite as virtual tables. It implements SQLite's callbacks with the
 * scans of tables/scan.h, choosing between reading the traces and using a temporary copy.
 */
#pragma once

#include "analysis/sql/functions.h"
#include "analysis/sql/pushdown.h"

/** Set `traces.options` and zero the rest. It must not move, and must outlive its connection. */
struct virtual_tables {
	struct trace_set traces;
	struct trace_bounds bounds;
	struct sql_tables tables;
	VECTOR(struct pushdown *) pushdowns; /* of the current statement */
};

/** Opens the traces. */
struct error *virtual_tables_register(struct virtual_tables *all, sqlite3 *db);

/** Call it after each statement is finalized. Only one statement runs at a time. */
void virtual_tables_end_statement(struct virtual_tables *all);
void virtual_tables_fini(struct virtual_tables *all);

/** Give the table its columns, if it has none yet. */
struct error *virtual_tables_describe(struct virtual_tables *all, struct sql_table *table);
