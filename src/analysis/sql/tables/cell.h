/*
 * A cell is one value in a row of a table. Cells and columns are the same for SQLite and for
 * ClickHouse, so one definition of a table serves both.
 */
#pragma once

#include "analysis/model/threads/thread.h"
#include "print/json.h"

enum cell_type {
	CELL_NULL,
	CELL_INTEGER,
	CELL_REAL,
	CELL_TEXT, /* any bytes, with no NUL after them */
	CELL_BLOB,
};

struct cell {
	enum cell_type type;
	uint32_t length;
	union {
		int64_t integer;
		double real;
		const char *text;
	};
};

struct column {
	const char *name;
	enum cell_type type;
	bool is_hidden; /* from SELECT * */
};

/** A bit for each column. As in SQLite, the last stands for all that follow. */
typedef uint64_t column_set;

static inline column_set column_bit(size_t column)
{
	return (column_set)1 << MIN(column, 63);
}

static inline bool column_set_has(column_set set, size_t column)
{
	return set & column_bit(column);
}

#define NULL_CELL ((struct cell){ .type = CELL_NULL })

static inline struct cell integer_cell(int64_t integer)
{
	return (struct cell){ CELL_INTEGER, .integer = integer };
}

static inline struct cell text_cell(const char *text, size_t length)
{
	return (struct cell){ CELL_TEXT, length, .text = text };
}

/** NULL and the empty string give a null cell. */
static inline struct cell string_cell(const char *string)
{
	return string && *string ? text_cell(string, strlen(string)) : NULL_CELL;
}

static inline struct cell id_cell(int32_t id)
{
	return id == NO_ID ? NULL_CELL : integer_cell(id);
}

static inline bool cell_has_bytes(struct cell cell)
{
	return cell.type >= CELL_TEXT;
}

/** What has been written to the scratch. */
static inline struct cell scratch_cell(struct scratch *scratch)
{
	struct text text = scratch_text(scratch);
	return text_cell(text.bytes, text.length);
}

enum cell_type field_cell_type(const struct ctf_field *field);

/** Arrays and structures become JSON, and a decimal number of 2^63 or more becomes its digits. */
struct cell field_cell(struct scratch *scratch, const struct ctf_field *field,
		       const struct ctf_value *values);
