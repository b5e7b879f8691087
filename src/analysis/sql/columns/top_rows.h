/*
 * Serves ORDER BY with a LIMIT. It finds how good the last wanted row's first key is, so that a
 * scan can skip all that are worse. SQLite then sorts the few that are left, and settles ties.
 */
#pragma once

#include "analysis/sql/columns/block_reader.h"

struct top_request {
	const struct formula *key; /* a number */
	bool is_descending, has_nulls_first;
	size_t count; /* at least 1 */
};

/** Add a condition that the first rows meet, if one can be found. */
struct error *top_rows_narrow(const struct source *source, const struct top_request *request,
			      struct arena *arena, formula_vector *conditions);
