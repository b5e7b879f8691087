/*
 * `export --to parquet`: a file for each of SQL's tables, with all its columns, from one pass. The
 * table of an event's name is written only if it has rows.
 */
#pragma once

#include "analysis/reports/report_scope.h"

/** The set must be open. It is told of gaps in the coverage, and of files from earlier exports. */
struct error *parquet_export(struct trace_set *set, const struct report_scope *scope,
			     const char *path);
