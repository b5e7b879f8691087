/* The SQL aggregates that merge a summary's partial rows, where SQLite's own will not do. */
#pragma once

#include "analysis/sql/virtual_tables.h"

#define MERGED_COUNT PRIVATE_NAME "count"	    /* (count) */
#define MERGED_AVERAGE PRIVATE_NAME "avg"	    /* (sum, count) */
#define MERGED_PERCENTILE PRIVATE_NAME "percentile" /* (extents, percent, is of reals) */

void merging_register(sqlite3 *db, struct virtual_tables *tables);
