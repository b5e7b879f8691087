/* How one use of a table in a statement gets its rows: the conditions that it takes from SQLite. */
#pragma once

#include "analysis/sql/tables/scan.h"

#include <sqlite3.h>

enum {
	MAX_PUSHDOWN_TERMS = 16
};

struct condition {
	int column;
	int op;		  /* SQLITE_INDEX_CONSTRAINT_... */
	bool is_list;	  /* IN (...), all at once */
	bool is_constant; /* the same each time that the table is scanned */
};

struct grouping_key {
	int column;
	bool is_descending;
};

struct pushdown {
	const struct sql_table *table;
	column_set used;
	struct condition conditions[MAX_PUSHDOWN_TERMS]; /* in the order of their values */
	size_t condition_count;
	struct grouping_key keys[MAX_PUSHDOWN_TERMS]; /* GROUP BY, if the scan does that */
	size_t key_count;
	bool is_by_time; /* the scan does ORDER BY ts */

	/* While the statement runs. */
	double traces_read; /* by its scans so far, in all */
	struct copy *copy;  /* NULL until scanning again would cost more */
};

/** Fill in both the plan and SQLite's outputs. */
void pushdown_make(struct pushdown *pushdown, const struct sql_table *table,
		   sqlite3_index_info *index);

/** The values of one scan's conditions on the name column. Zero it. */
struct name_tests {
	struct arena *arena;
	VECTOR(struct name_test) all;
};

void name_tests_fini(struct name_tests *tests);

/** The request points to `tests`, which this sets anew. */
struct scan_request pushdown_request(const struct pushdown *pushdown, sqlite3_value **values,
				     bool only_constants, struct name_tests *tests);

/** The SQL for a comparison, or NULL if `op` is none. */
const char *comparison_text(int op);
