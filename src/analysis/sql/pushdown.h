/*
 * A pushdown is the work that one use of a table takes over from SQLite: conditions of the WHERE
 * clause, and perhaps a GROUP BY or ORDER BY. Conditions on time let a scan seek, and those on the
 * name let it skip whole classes of events. SQLite checks every row again, so a scan may give too
 * many.
 */
#pragma once

#include "analysis/sql/tables/scan.h"

#include <sqlite3.h>

enum {
	MAX_PUSHDOWN_TERMS = 16
};

/** The names that a rewriting makes up begin with this. A statement that has it is left alone. */
#define PRIVATE_NAME "\001"

/** A table with a `duration_column` has this after its own columns: `ts` plus the duration. */
#define END_COLUMN PRIVATE_NAME "end"

static inline bool is_end_column(const struct sql_table *table, int column)
{
	return column == (int)table->column_count;
}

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
	double traces_read;	  /* what its scans have cost so far, in whole readings */
	struct copy *copy;	  /* NULL until scanning again would cost more */
	struct source *source;	  /* if its table is stored, and is not derived */
	struct scan *stored_scan; /* kept from one start to the next */
	bool has_started;
};

/** Answer SQLite's xBestIndex: fill in the pushdown, and the outputs of `index`. */
void pushdown_make(struct pushdown *pushdown, const struct sql_table *table,
		   sqlite3_index_info *index);

/** Whether it is compared with something that changes, as the inner table of a join is. */
bool pushdown_is_lookup(const struct pushdown *pushdown);

/** The values of one scan's conditions on the name column. A zeroed one is empty. */
struct name_tests {
	struct arena *arena;
	VECTOR(struct name_test) all;
};

void name_tests_fini(struct name_tests *tests);

/** Make the request for one scan. It points to `tests`, whose old contents this replaces. */
struct scan_request pushdown_request(const struct pushdown *pushdown, sqlite3_value **values,
				     bool only_constants, struct name_tests *tests);

/** The SQL for a comparison, or NULL if `op` is none. */
const char *comparison_text(int op);
