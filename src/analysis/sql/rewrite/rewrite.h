/*
 * SQLite tells a virtual table only of simple conditions, and takes its rows one at a time. So
 * before a query runs, each SELECT in it that is understood for certain is given a "derived" table
 * in place of its main one: a summary (aggregates.h), or just the rows that its WHERE and its LIMIT
 * can let through. Joins on overlapping times get a condition that an index can use (overlaps.h).
 * The answer is the same, but for how its columns are named.
 */
#pragma once

#include "analysis/sql/virtual_tables.h"

/**
 * Rewrite one statement that SQLite has prepared, and that changes nothing. *out is NULL if it is
 * best as it is, and otherwise lasts until virtual_tables_end_statement(). Traces may be read.
 */
struct error *rewrite_statement(struct virtual_tables *tables, const char *sql,
				bool may_be_shadowed, const char **out);
