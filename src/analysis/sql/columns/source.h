/*
 * A source is a SQL table as the store has it: a table of facts, or some columns of a table of
 * events (event_columns.h). It does not change, so threads can share it.
 */
#pragma once

#include "analysis/facts/final_threads.h"
#include "analysis/facts/store/stored_table.h"
#include "analysis/sql/tables/tables.h"

struct source {
	struct trace_set *set;
	const struct sql_table *table;
	struct stored_table *stored;
	const struct fact_schema *schema;
	int *places; /* of each of the table's columns in the schema, or NO_COLUMN */

	struct arena *arena;
	struct final_threads *final_threads;
};

/** What to do about a table that is not stored yet. */
enum source_need {
	SOURCE_IF_STORED,
	SOURCE_IF_CACHEABLE, /* store it, if it can be expected to serve later queries too */
	SOURCE_ALWAYS,	     /* of facts only: store it in any case */
};

/** Whether source_open() may give one. It reads no event. */
bool source_is_likely(struct trace_set *set, const struct sql_table *table, enum source_need need);

/** Get a source that has these columns, or NULL. It warns of what the table lacks. */
struct error *source_open(struct trace_set *set, const struct sql_table *table, column_set columns,
			  enum source_need need, struct source **out);
void source_close(struct source *source);
DEFINE_AUTO(source_close, struct source *)

/** Whether a formula can read this column. Those that are made as they are asked for are not. */
bool column_suits_formulas(const struct sql_table *table, int column);

static inline const struct fact_column *source_column(const struct source *source, int column)
{
	return &source->schema->columns[source->places[column]];
}

/** One of events may lack any column that it was not opened with. */
bool source_has_columns(const struct source *source, column_set columns);

member_mask source_members(const struct source *source, column_set columns);

/** As fact_cell(). */
struct cell source_cell(const struct source *source, struct cell_maker *maker, int column,
			const void *row);
