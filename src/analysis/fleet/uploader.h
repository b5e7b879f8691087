/*
 * An uploader sends one trace's rows to ClickHouse in batches. Two are under way at once, on
 * threads of their own, while the next is being made. It skips the rows that an earlier load left
 * on the server, so a load that was interrupted anywhere can be completed.
 */
#pragma once

#include "analysis/fleet/schema.h"

enum {
	SENDER_COUNT = 2
};

struct request_id {
	char text[40];
};

/**
 * The id of one sender's requests for a trace. A request that has it first waits for any batch that
 * a killed load left under way. The first sender's is the one id that the first release used.
 */
struct request_id trace_request_id(uint64_t trace_id, unsigned sender);

struct uploader;

/** A table is known by its place among `tables`. Neither they nor the name are copied. */
struct error *uploader_new(struct clickhouse *server, const struct fleet_tables *tables,
			   const char *trace, uint64_t trace_id, struct uploader **out);

/** Waits for the batches under way, and drops the rest. */
void uploader_free(struct uploader *uploader);
DEFINE_AUTO(uploader_free, struct uploader *)

/** Before the first row, if there was an earlier load: ask what it left. See sent_rows.h. */
struct error *uploader_resume(struct uploader *uploader, size_t table, bool is_by_content);

/**
 * Count the table's next row, and say whether to give it to uploader_put(). The row is needed only
 * if the table is resumed by content.
 */
bool uploader_wants(struct uploader *uploader, size_t table, const struct cell *row);
void uploader_put(struct uploader *uploader, size_t table, const struct cell *row);

/** After a failure, all rows are dropped. */
bool uploader_has_failed(const struct uploader *uploader);

/** Send the rest, and give the first failure. */
struct error *uploader_finish(struct uploader *uploader);

uint64_t uploader_row_count(const struct uploader *uploader, size_t table);

/** How many rows, in all tables, the server already had. */
uint64_t uploader_rows_skipped(const struct uploader *uploader);

/* Without these, a server acknowledges rows that it has only queued. */
#define INSERT_SETTINGS "&insert_distributed_sync=1"
