/*
 * A scan is an iterator over the rows of one table. Its request says which columns, times and names
 * the query needs, so that it can skip the rest.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/sql/tables/tables.h"

/** A scan may give rows that its request rules out, since SQLite checks each again. */
struct scan_request {
	const struct sql_table *table;
	column_set used;
	int64_t begin_ns, end_ns; /* of the time column, inclusive */
	/* Asked about the name column. It may be NULL, and must stay valid during the scan. */
	bool (*admits)(void *context, const char *name);
	void *context;
};

/** The first member of each kind of scan. */
struct scan {
	/* False at the end, and after a failure. */
	bool (*next)(struct scan *scan);
	/* Get a used column's cell. It is valid until the next call of any of these. */
	struct cell (*cell)(struct scan *scan, size_t column);
	/* The same for a row in every scan of its table. */
	int64_t (*row_id)(struct scan *scan);
	void (*close)(struct scan *scan);

	struct error *error;   /* the caller takes it */
	bool reads_from_start; /* so a narrow range of time saves little */
};

static inline void scan_close(struct scan *scan)
{
	auto_error_free(&scan->error);
	scan->close(scan);
}
DEFINE_AUTO(scan_close, struct scan *)

/** Scan a table of events, in time order. */
struct error *event_scan_open(struct trace_set *traces, const struct scan_request *request,
			      struct scan **out);

/** The pass that such a scan makes. */
const struct pass *event_scan_pass(const struct scan *scan);

/** Scan a table of facts with a pass, in the order in which the model emits them; or the coverage.
 */
struct error *fact_scan_open(struct trace_set *traces, const struct scan_request *request,
			     struct scan **out);

/** Once its facts have been read, warn if a table is empty because they were not recorded. */
void tell_if_absent(struct trace_set *traces, const struct fact_table *table);

static inline bool scan_admits(const struct scan_request *request, const char *name)
{
	return !request->admits || request->admits(request->context, name);
}
