/*
 * The list of the tables that a set of traces offers: `events`, the tables of facts, and one table
 * for each event name, with a column for each of its fields.
 */
#pragma once

#include "analysis/sql/tables/fact_rows.h"

enum {
	NO_COLUMN = -1,
	MAX_TABLE_COLUMNS = 1990, /* SQLite allows 2,000 */
};

/** What a column of a table of events holds: one of `enum event_column`, or a field. */
struct column_origin {
	const char *field; /* as list_named_fields() calls it; NULL for a common column */
	bool is_payload;
	bool is_label; /* of an enumeration, in place of its number */
	int common;
};

struct sql_table {
	const char *name;
	const struct column *columns;
	size_t column_count;
	int time_column, name_column; /* for pushing conditions down; either may be NO_COLUMN */
	int duration_column;	      /* of a table of facts; or 0 */

	const struct fact_table *facts;	     /* NULL in a table of events, and in `coverage` */
	const struct column_origin *origins; /* of a table of events */
	const char *event_name;		     /* if it has the events of one name only */
	bool is_summary;		     /* see columns/summary.h */
};

/** It starts zeroed. Nothing in it points into a reader. */
struct sql_tables {
	struct arena *arena;
	VECTOR(struct sql_table *) all; /* the built-in ones first */
};

/** Without a reader, it lists only the built-in ones. */
void sql_tables_list(struct sql_tables *tables, const struct ctf_reader *reader);
void sql_tables_fini(struct sql_tables *tables);

/**
 * A kernel trace declares a thousand names and a query uses a few, so a table of one name has no
 * columns until this is called. `reader` is of the same traces.
 */
void sql_table_describe(struct sql_tables *tables, struct sql_table *table,
			const struct ctf_reader *reader);

/** NO_COLUMN if it has none of that name. */
int sql_table_find_column(const struct sql_table *table, const char *name);

/** For each column of a table of events, set the field that one class has for it, or NULL. */
void sql_table_find_fields(const struct sql_table *table, const struct ctf_event_class *class,
			   const struct ctf_field **by_column);
