/* The steps that every rewriting takes to put a derived table in the place of a main table. */
#pragma once

#include "analysis/sql/rewrite/scope.h"

/**
 * Give it the main table's source, if there is one to be had. `filtered` is the columns that have
 * conditions: a query on a part of the time must not read all the events, nor warn of their loss.
 */
struct error *derived_table_open_source(struct derived_table *table, const struct scope *scope,
					column_set columns, column_set filtered,
					enum source_need need);

/** Hand it to the statement's virtual tables, and return the quoted name that it has there. */
const char *derived_table_register(struct derived_table *table, const struct scope *scope,
				   const char *what);
