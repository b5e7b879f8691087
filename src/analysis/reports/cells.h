/*
 * A report gives its result as typed tables. A table is an array of the report's own structures,
 * with a function that turns one of them into cells. Each cell has its column's key, title and
 * type, and may be a table or an object itself. So a column is declared in one line, and the JSON,
 * the text and the page follow from it. Rows are made one at a time, and take no memory.
 */
#pragma once

#include "analysis/reports/report_scope.h"
#include "base/distribution.h"
#include "base/format/json_writer.h"

enum report_type {
	/* These are in `text`. */
	REPORT_TEXT,
	REPORT_SOURCE_FILE, /* of the row's `function`, at its `line` */
	REPORT_BINARY,	    /* the path of a program or library */

	/* These are in `number`. */
	REPORT_COUNT,
	REPORT_DURATION,
	REPORT_BYTES,
	REPORT_ID,   /* signed, and no amount: a thread's id, or a call's result */
	REPORT_TIME, /* signed nanoseconds since 1970 */
	REPORT_FLAG,

	/* These are in `real`. */
	REPORT_REAL,
	REPORT_REAL_BYTES,

	REPORT_STACK,
	REPORT_HISTOGRAM,
	REPORT_FIELDS, /* an event's, which have no columns */
	REPORT_OBJECT, /* a table of one row */
	REPORT_TABLE,
};

struct cells;

typedef void cells_fn(struct cells *out, const void *row);

struct report_table {
	cells_fn *fill;
	const void *rows;
	size_t count, stride;
	bool has_pointers; /* `rows` holds pointers to the rows */
};

/** For an array of rows, or of pointers to them. */
#define TABLE_OF_ARRAY(array, row_count, function)                                  \
	((struct report_table){ (function), (array), (row_count), sizeof(*(array)), \
				__builtin_classify_type(*(array)) ==                \
					__builtin_classify_type((void *)0) })

#define TABLE_OF(vector, function) TABLE_OF_ARRAY((vector)->items, (vector)->count, function)

struct report_cell {
	const char *key;
	const char *title; /* NULL if people are not shown it */
	enum report_type type;
	bool is_null;
	const char *shown;   /* may be set, to stand for the value in text */
	const char *same_as; /* may be set: the key of a column that this one usually repeats */
	union {
		const char *text; /* NULL or empty if it is not known */
		uint64_t number;
		double real;
		const struct stack *stack; /* may be NULL */
		const struct distribution *histogram;
		struct {
			const struct kept_event *event; /* used if it has values */
			const char *json;
		} fields;
		struct report_table table;
	};
};

enum {
	MAX_CELLS = 24
};

/** One row. Its texts need last only as long as the report, or come from cells_printf(). */
struct cells {
	const void *report; /* the structure that the tables are of */
	bool is_for_text;
	struct arena *arena;
	size_t count;
	struct report_cell all[MAX_CELLS];
};

void cells_fini(struct cells *cells);
const char *cells_printf(struct cells *cells, const char *format, ...) PRINTF_LIKE(2, 3);
struct report_cell *cells_add(struct cells *out, struct report_cell cell);

/** As in ADD_CELL(out, DURATION, "max_ns", "Max", .number = row->max_ns). */
#define ADD_CELL(out, TYPE, key, title, ...) \
	cells_add(out, (struct report_cell){ key, title, REPORT_##TYPE, __VA_ARGS__ })

/** A cell that only the text has. It is aligned as a value of this type is. */
void cells_add_label(struct cells *out, enum report_type type, const char *key, const char *title,
		     const char *format, ...) PRINTF_LIKE(5, 6);

/** A label such as "worker 7", or "worker 7 (4182)" where the kernel has another id for it. */
void cells_add_task(struct cells *out, const char *key, const char *title, const char *name,
		    struct task_id id);

/** `pid` and `vpid`, and the label `process`. */
void cells_add_pid(struct cells *out, struct task_id id);
/** `tid` and `vtid`, and the label `task`, which has the name too. */
void cells_add_tid(struct cells *out, const char *name, struct task_id id);

/** `total_ns`, `p50_ns`, `p99_ns` and `max_ns`. */
void cells_add_durations(struct cells *out, const struct distribution *durations);
#define DURATION_KEYS "total_ns|p50_ns=p50|p99_ns|max_ns"

void cells_add_object(struct cells *out, const char *key, const char *title, const void *row,
		      cells_fn *fill);

static inline const void *report_table_row(const struct report_table *table, size_t index)
{
	const void *item = (const char *)table->rows + index * table->stride;
	return table->has_pointers ? *(const void *const *)item : item;
}

/**
 * Write a report's cells as an object; or if it has one cell, which has no key, as that value. With
 * `columns_key`, a description of the columns that were met follows it.
 */
void json_put_cells(struct json_writer *json, const char *key, cells_fn *fill, const void *report,
		    const char *columns_key);

/**
 * How a table is shown as text. Every member may be left out. Its cells must be texts, counts,
 * durations, bytes or histograms, or else have `shown`.
 */
struct table_view {
	/*
	 * The columns, as in "name|max_ns=Longest|latency.count", where a title may follow a key. A
	 * key that the rows lack is passed over. NULL shows every cell.
	 */
	const char *keys;
	const char *before; /* written first, if there are any rows */
	size_t limit;	    /* on the rows that are looked at */
	const char *more;   /* follows "... and 12 ", if the limit leaves rows out */
	bool (*has_row)(const void *row);
};

/** Returns false, and writes nothing, if there is no row to show. */
bool report_table_print(struct sink *sink, const void *report, struct report_table table,
			const struct table_view *view);

/** "... and 12 `more`" on a line, unless all were shown. */
void report_put_more(struct sink *sink, const char *before, size_t count, size_t shown,
		     const char *more);

/** The text of cells_add_task(), to be freed. */
NEVER_NULL char *task_label(const char *name, struct task_id id);

/** The members pid, vpid, tid and vtid, for JSON that is no report's. */
void json_put_thread_ids(struct json_writer *json, const struct thread_label *thread);
