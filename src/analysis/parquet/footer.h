/*
 * A Parquet file is a magic number, the column chunks, and a footer that describes them. The footer
 * has an entry for each row group, so it grows with the file. It is therefore made in pieces: a
 * head, those entries, and a tail. Each function appends one.
 */
#pragma once

#include "analysis/parquet/column_chunk.h"

#define PARQUET_MAGIC "PAR1"

struct parquet_schema {
	const struct parquet_column *columns;
	size_t column_count;
};

void footer_put_head(struct text *out, struct parquet_schema schema, uint64_t row_count,
		     size_t group_count);

/** The chunks lie one after another, from `offset` in the file. */
void footer_put_group(struct text *out, struct parquet_schema schema,
		      const struct column_chunk *chunks, uint32_t row_count, uint64_t offset);

/** This ends the file. `bytes_before` is the size of the footer's other pieces. */
struct error *footer_put_tail(struct text *out, struct parquet_schema schema,
			      uint64_t bytes_before);

/** Whether the footer of this file says that Tracelight wrote it. */
bool footer_is_ours(int fd);
