/*
 * One Parquet file while it is being written. Files share a spill (analysis/sql/spill.h) for their
 * footers. Only so many keep a descriptor: the row groups of the others wait in the spill too, and
 * are copied from there at the end. One thread at a time may use the files of a set.
 */
#pragma once

#include "analysis/parquet/footer.h"
#include "analysis/sql/spill.h"
#include "base/os/files.h"

#define PARQUET_SUFFIX ".parquet"

struct file_set {
	struct spill spill;
	unsigned open_count;
};

struct spilled_group {
	uint64_t offset; /* in the spill, of its entry in the footer, which any pages follow */
	uint32_t entry_bytes, page_bytes;
};

/** Set the first three members, and zero the rest. It owns the path. */
struct parquet_file {
	struct file_set *set;
	char *path;
	struct parquet_schema schema;

	struct draft *draft;
	uint64_t page_bytes, row_count;
	VECTOR(struct spilled_group) groups;
};

void parquet_file_fini(struct parquet_file *file);

/** A table's name, with what could mislead a file system or a reader's pattern written as %XX. */
NEVER_NULL char *parquet_file_name(const char *table);

/** Whether it is a regular file that an export wrote. */
bool parquet_file_is_ours(const char *path);

/** Fails if something that is not ours has the file's name. */
struct error *parquet_file_check_name(const struct parquet_file *file);

struct error *parquet_file_add_group(struct parquet_file *file, const struct text *pages,
				     const struct column_chunk *chunks, uint32_t row_count);

/** Write the footer, and give the file its name. */
struct error *parquet_file_finish(struct parquet_file *file);
