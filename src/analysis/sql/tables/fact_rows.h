/*
 * Turns facts into the rows of their tables, such as `syscalls` and `spans`, by the schema
 * (facts/schema.h). SQL, Parquet and the fleet all get their cells here.
 */
#pragma once

#include "analysis/facts/facts.h"
#include "analysis/sql/tables/cell.h"

enum {
	MAX_FACT_COLUMNS = 16
};

/** Fill in a table's columns, and return how many it has. */
size_t fact_table_columns(const struct fact_table *table, struct column out[MAX_FACT_COLUMNS]);

/** Set `set` and zero the rest. */
struct cell_maker {
	const struct trace_set *set;
	struct scratch scratch;
	struct kept_event payload;
};

void cell_maker_fini(struct cell_maker *maker);

/** The cell is valid as long as the fact, and until the maker's next cell of the same column. */
struct cell fact_cell(struct cell_maker *maker, const struct fact_schema *schema, size_t column,
		      const void *fact);

/** An observer that makes a table's rows. Set all down to `maker.set`, and zero the rest. */
struct row_writer {
	const struct fact_table *table;
	column_set used;	  /* other columns are left unset */
	int64_t begin_ns, end_ns; /* rows whose `ts` is at other times are left out */
	/* `number` counts the facts of its kind, with those that are left out. */
	void (*put)(void *context, uint64_t number, const struct cell *row);
	void *context;
	struct cell_maker maker;

	uint64_t fact_count;
	const struct fact_column *time_column;
};

/** The writer must not move from then on. */
struct model_observer row_writer_observer(struct row_writer *writer);

/** The table `coverage`, which is not of facts. */
extern const struct column coverage_columns[10];
void coverage_put_rows(const struct trace_coverage *coverage,
		       void (*put_row)(void *context, uint64_t number, const struct cell *row),
		       void *context);
