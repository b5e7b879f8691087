/* Cells into and out of SQLite. */
#pragma once

#include "analysis/sql/tables/cell.h"

#include <sqlite3.h>

/** As in a column's declaration. A column of CELL_NULL holds any type, and has no word. */
const char *cell_type_name(enum cell_type type);

/** The cell is valid until the statement moves on. */
struct cell cell_of_column(sqlite3_stmt *statement, int column);

/* These copy the cell. */
void cell_bind(sqlite3_stmt *statement, int parameter, struct cell cell);
void cell_give(sqlite3_context *context, struct cell cell);

DEFINE_AUTO(sqlite3_finalize, sqlite3_stmt *)
