/*
 * Writes a folder of Parquet files, a table in each, from rows that come in any order of tables.
 *
 *	rows --> a batch for each table --> queue --> encoder threads --> drafts
 *
 * The batches share one budget of memory, and the largest is sent when that is used up. So a
 * thousand tables get smaller row groups, and take no more memory than ten. No file has its name
 * before parquet_folder_finish(), and none is replaced that Tracelight did not write.
 *
 * One thread gives all the rows. After a failure they are dropped, and finishing tells of it.
 */
#pragma once

#include "analysis/parquet/footer.h"

struct parquet_folder;

struct parquet_table {
	struct batch *batch; /* the rows that have not been sent; NULL if there are none */
	uint64_t row_count;
	struct parquet_folder *folder;
};

/** It creates the folder, if need be. */
struct error *parquet_folder_open(const char *path, struct parquet_folder **out);

/** What was not finished leaves nothing behind. */
void parquet_folder_free(struct parquet_folder *folder);
DEFINE_AUTO(parquet_folder_free, struct parquet_folder *)

/** Names must differ in more than letter case. The schema must outlive the folder. */
NEVER_NULL struct parquet_table *parquet_add_table(struct parquet_folder *folder, const char *name,
						   struct parquet_schema schema);

/** Begin a row. Give each of its cells to batch_put(), and then end it. */
NEVER_NULL struct batch *parquet_begin_row(struct parquet_table *added);
void parquet_end_row(struct parquet_table *added);

bool parquet_folder_has_failed(const struct parquet_folder *folder);

struct error *parquet_folder_finish(struct parquet_folder *folder);

/** Add the names of the files that earlier exports left in the folder, and this one has not. */
void parquet_folder_list_stale(const struct parquet_folder *folder, struct arena *arena,
			       string_vector *names);
