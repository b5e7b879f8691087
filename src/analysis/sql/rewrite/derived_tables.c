#include "analysis/sql/rewrite/derived_tables.h"

#include "analysis/sql/columns/event_columns.h"

struct error *derived_table_open_source(struct derived_table *table, const struct scope *scope,
					column_set columns, column_set filtered,
					enum source_need need)
{
	bool is_of_events = !scope->table->facts;
	bool is_partial = is_of_events && (need == SOURCE_IF_STORED ||
					   column_set_has(filtered, scope->table->time_column));
	TRY(source_open(&scope->statement->tables->traces, scope->table, columns,
			is_partial ? SOURCE_IF_STORED : need, &table->source));
	if (table->source && is_of_events)
		event_columns_admit(&table->source, is_partial);
	return NULL;
}

/* EXPLAIN QUERY PLAN shows the name. */
const char *derived_table_register(struct derived_table *table, const struct scope *scope,
				   const char *what)
{
	struct statement *statement = scope->statement;
	struct arena *arena = statement->arena;
	const char *quoted;
	size_t number = statement->tables->derived.count;
	do {
		table->table.name =
			arena_printf(arena, "%s %zu of %s", what, ++number, scope->table->name);
		quoted = quote_name(arena, table->table.name);
	} while (statement_mentions(statement, table->table.name) ||
		 can_prepare(statement->db, arena_printf(arena, "SELECT 1 FROM %s", quoted)));
	virtual_tables_add(statement->tables, table);
	return quoted;
}
