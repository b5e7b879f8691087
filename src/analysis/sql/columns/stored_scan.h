/*
 * A stored scan gives the rows of a source that may meet some comparisons, in the table's order. It
 * can be started again with other values, as the inner table of a join is, and then comes to use a
 * join index. A cell is made only when it is asked for.
 */
#pragma once

#include "analysis/sql/columns/formula.h"
#include "analysis/sql/columns/source.h"
#include "analysis/sql/pushdown.h"

/** All that it is given must outlive it. The conditions are further ones, and may be NULL. */
struct error *stored_scan_open(const struct source *source, const struct pushdown *pushdown,
			       const formula_vector *conditions, int64_t *index_bytes_left,
			       struct scan **out);

/** Go to before the first row. The values are those of the pushdown's conditions. */
void stored_scan_start(struct scan *public, sqlite3_value **values);
