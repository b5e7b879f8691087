/*
 * Gives the rows of the built-in tables, and the events, all from one pass. It is how Parquet files
 * and a fleet are filled, so neither knows what tables there are.
 *
 * The rows of one table come in the same order as in SQL. Those of different tables are mixed.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/reports/report_scope.h"
#include "analysis/sql/tables/event_cells.h"
#include "analysis/sql/tables/tables.h"

/** Set the members down to `context`, and zero the rest. It must not move. */
struct all_rows {
	struct trace_set *set; /* which is open */
	/* A fact is in it if any part of its time is. One with no time or no thread always is. */
	const struct report_scope *scope;

	/* It may be NULL. The shape is for event_cell(). */
	void (*put_event)(void *context, const struct ctf_event *event,
			  const struct event_shape *shape);
	void (*put_row)(void *context, size_t table, const struct cell *row);
	bool (*has_failed)(void *context); /* asked now and then; true ends the pass */
	void *context;

	struct pass *pass;
	VECTOR(struct table_feed *) feeds;
	bool has_switches;
	struct arena *arena;
	VECTOR(struct event_shape *) shapes; /* by class index */
};

void all_rows_fini(struct all_rows *rows);

/** Ask for a table of facts, or the coverage. `number` is what put_row() will get for it. */
void all_rows_add(struct all_rows *rows, const struct sql_table *table, size_t number);

/** Open the pass, once the tables are added. It fails if a span rule does not fit the traces. */
struct error *all_rows_open(struct all_rows *rows);

/**
 * After a failure or a cancelling, what was still open is not given, so the rows so far are the
 * first rows of a whole run. The failure is the caller's to tell.
 */
struct error *all_rows_run(struct all_rows *rows);
