/*
 * SQLite scans the inner table of a join once for each outer row, and never indexes a virtual
 * table. So such a table is copied once into a private temporary database, with the index that its
 * pushed-down conditions need.
 */
#pragma once

#include "analysis/sql/pushdown.h"

struct copy;

/** Copy all the rows of a scan. The pushdown must outlive the copy. */
struct error *copy_make(const struct pushdown *pushdown, struct scan *rows, struct copy **out);

/** Call it after all its scans are closed. */
void copy_free(struct copy *copy);
DEFINE_AUTO(copy_free, struct copy *)

/** Scan the rows that meet the pushdown's conditions, with these values. */
struct error *copy_scan_open(struct copy *copy, sqlite3_value **values, struct scan **out);
