/*
 * Offers the traces' tables to SQLite as virtual tables. It implements SQLite's callbacks with the
 * scans of tables/scan.h, choosing between the store, the traces and a temporary copy.
 */
#pragma once

#include "analysis/sql/columns/summary.h"
#include "analysis/sql/functions.h"
#include "analysis/sql/pushdown.h"

/** A table that a rewriting (rewrite/rewrite.h) makes for one statement. A zeroed one is empty. */
struct derived_table {
	struct sql_table table;
	struct source *source;
	struct summary_request request; /* without a summary, only its conditions are used */
	struct summary *summary;
};

void derived_table_free(struct derived_table *table);
DEFINE_AUTO(derived_table_free, struct derived_table *)

/** Set `traces.options` and zero the rest. It must not move, and must outlive its connection. */
struct virtual_tables {
	struct trace_set traces;
	struct trace_bounds bounds;
	struct sql_tables tables;
	sqlite3 *db;

	/* Of the current statement. */
	struct arena *statement_arena;
	VECTOR(struct pushdown *) pushdowns;
	VECTOR(struct derived_table *) derived;
	struct spill summed_values;
	size_t summary_bytes_left;
	int64_t index_bytes_left;
};

/** Opens the traces. */
struct error *virtual_tables_register(struct virtual_tables *all, sqlite3 *db);

/** Take over a table, and offer it until the statement ends. */
void virtual_tables_add(struct virtual_tables *all, struct derived_table *table);

/** Only one statement runs at a time. It must be finalized before it is ended. */
void virtual_tables_begin_statement(struct virtual_tables *all);
void virtual_tables_end_statement(struct virtual_tables *all);
void virtual_tables_fini(struct virtual_tables *all);

/** Give the table its columns, if it has none yet. */
struct error *virtual_tables_describe(struct virtual_tables *all, struct sql_table *table);
