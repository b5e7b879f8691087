/*
 * An uploader sends one trace's rows to ClickHouse in batches, each on a second thread while the
 * next is being made. It skips the rows that an earlier load left on the server, so a load that was
 * interrupted anywhere can be completed.
 */
#pragma once

#include "analysis/fleet/schema.h"

struct uploader;

/** Nothing else may use the server until the uploader is freed. The strings are not copied. */
NEVER_NULL struct uploader *uploader_new(struct clickhouse *server, const char *trace,
					 uint64_t trace_id, const char *request_id);

/** Waits for the batch under way, and drops the rest. */
void uploader_free(struct uploader *uploader);
DEFINE_AUTO(uploader_free, struct uploader *)

/** Before the first row, if there was an earlier load: ask what it left. */
struct error *uploader_resume(struct uploader *uploader);

/** Count the table's next row. If true, give its cells and then end it. */
bool uploader_begin_row(struct uploader *uploader, enum fleet_table_index table);
void uploader_put(struct uploader *uploader, struct cell cell);
void uploader_end_row(struct uploader *uploader);

/** After a failure, all rows are dropped. */
bool uploader_has_failed(const struct uploader *uploader);

/** Send the rest, and give the first failure. */
struct error *uploader_finish(struct uploader *uploader);

uint64_t uploader_row_count(const struct uploader *uploader, enum fleet_table_index table);

/** How many rows, in all tables, the server already had. */
uint64_t uploader_rows_skipped(const struct uploader *uploader);

/* Without these, a server acknowledges rows that it has only queued. */
#define INSERT_SETTINGS "&insert_distributed_sync=1"
