/*
 * A receiver takes the rows of a query, whether SQLite or ClickHouse ran it. The result printer is
 * the receiver that writes them as a table, CSV or JSON.
 */
#pragma once

#include "analysis/sql/tables/cell.h"
#include "print/table.h"

/** The first member of each kind of receiver. Each statement that has columns makes these calls. */
struct receiver {
	void (*begin)(struct receiver *receiver, const char *const *names, size_t count);
	/* Returns false to stop the query. */
	bool (*row)(struct receiver *receiver, const struct cell *cells);
	/* If the statement fails after its first row, this comes too. */
	void (*end)(struct receiver *receiver);
};

enum result_format {
	RESULT_TABLE,
	RESULT_CSV,  /* a header, then the rows */
	RESULT_JSON, /* an array, with an object a line */
};

struct result_printer {
	struct receiver receiver;
	struct sink *sink;
	enum result_format format;
	void (*before_rows)(void *context); /* may be NULL */
	void *context;

	struct arena *arena;
	const char **names;
	size_t column_count;
	uint64_t row_count;
	struct json_writer json;
	struct table page;
	char *layout;
};

struct result_printer result_printer_make(struct sink *sink, enum result_format format);

/** A blob is its bytes in hex, and an infinity a string. */
void json_put_cell(struct json_writer *json, const char *key, struct cell cell);
