/*
 * Sends one trace's rows in batches, each while the next is being made. A row that an earlier load
 * has left on the server is not sent again, so a load that is cut off anywhere can be completed.
 */
#pragma once

#include "analysis/fleet/schema.h"

struct uploader;

/** The server is its own until it is freed. It copies nothing. */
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

/** Of all tables: those that the server had. */
uint64_t uploader_rows_skipped(const struct uploader *uploader);

/* Without these, a server acknowledges rows that it has only queued. */
#define INSERT_SETTINGS "&insert_distributed_sync=1"
