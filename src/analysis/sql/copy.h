/*
 * SQLite scans the inner table of a join once for each outer row, and makes no index for a virtual
 * one. So such a table is copied once, into a private temporary database with the index that its
 * plan's conditions need.
 */
#pragma once

#include "analysis/sql/pushdown.h"

struct copy;

/** Takes all rows of the scan. The plan must outlive the copy. */
struct error *copy_make(const struct pushdown *pushdown, struct scan *rows, struct copy **out);

/** After all its scans are closed. */
void copy_free(struct copy *copy);
DEFINE_AUTO(copy_free, struct copy *)

/** The rows that meet the plan's conditions, with these values. */
struct error *copy_scan_open(struct copy *copy, sqlite3_value **values, struct scan **out);
