/* Converts cells to and from SQLite's values. */
#pragma once

#include "analysis/sql/tables/cell.h"

#include <sqlite3.h>

/** The type's name in a column's declaration. CELL_NULL means any type, and has an empty name. */
const char *cell_type_name(enum cell_type type);

/** The cell is valid as long as the value. */
struct cell cell_of_value(sqlite3_value *value);

/** The cell is valid until the statement moves on. */
struct cell cell_of_column(sqlite3_stmt *statement, int column);

/* These copy the cell. */
void cell_bind(sqlite3_stmt *statement, int parameter, struct cell cell);
void cell_give(sqlite3_context *context, struct cell cell);

DEFINE_AUTO(sqlite3_finalize, sqlite3_stmt *)
