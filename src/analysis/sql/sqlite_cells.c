#include "analysis/sql/sqlite_cells.h"

const char *cell_type_name(enum cell_type type)
{
	static const char *const names[] = { [CELL_NULL] = "",
					     [CELL_INTEGER] = "INTEGER",
					     [CELL_REAL] = "REAL",
					     [CELL_TEXT] = "TEXT",
					     [CELL_BLOB] = "BLOB" };
	return names[type];
}

struct cell cell_of_value(sqlite3_value *value)
{
	int type = sqlite3_value_type(value);
	if (type == SQLITE_NULL)
		return NULL_CELL;
	if (type == SQLITE_INTEGER)
		return integer_cell(sqlite3_value_int64(value));
	if (type == SQLITE_FLOAT)
		return (struct cell){ CELL_REAL, .real = sqlite3_value_double(value) };
	const char *bytes = sqlite3_value_blob(value) ?: "";
	return (struct cell){ type == SQLITE_TEXT ? CELL_TEXT : CELL_BLOB,
			      sqlite3_value_bytes(value), .text = bytes };
}

struct cell cell_of_column(sqlite3_stmt *statement, int column)
{
	return cell_of_value(sqlite3_column_value(statement, column));
}

void cell_bind(sqlite3_stmt *statement, int parameter, struct cell cell)
{
	if (cell.type == CELL_INTEGER)
		sqlite3_bind_int64(statement, parameter, cell.integer);
	else if (cell.type == CELL_REAL)
		sqlite3_bind_double(statement, parameter, cell.real);
	else if (cell.type == CELL_TEXT)
		sqlite3_bind_text(statement, parameter, cell.text ?: "", (int)cell.length,
				  SQLITE_TRANSIENT);
	else if (cell.type == CELL_BLOB)
		sqlite3_bind_blob(statement, parameter, cell.text ?: "", (int)cell.length,
				  SQLITE_TRANSIENT);
	else
		sqlite3_bind_null(statement, parameter);
}

void cell_give(sqlite3_context *context, struct cell cell)
{
	if (cell.type == CELL_INTEGER)
		sqlite3_result_int64(context, cell.integer);
	else if (cell.type == CELL_REAL)
		sqlite3_result_double(context, cell.real);
	else if (cell.type == CELL_TEXT)
		sqlite3_result_text(context, cell.text ?: "", (int)cell.length, SQLITE_TRANSIENT);
	else if (cell.type == CELL_BLOB)
		sqlite3_result_blob(context, cell.text ?: "", (int)cell.length, SQLITE_TRANSIENT);
}
