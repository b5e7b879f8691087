/*
 * A column chunk is one column of one row group, as it lies in a file: a dictionary page, if its
 * values repeat, and one data page. Each page is compressed with zstd.
 */
#pragma once

#include "analysis/parquet/encodings.h"

/** A longer text has a shorter one as its bound. */
#define BOUND_BYTES 64

struct bound {
	uint8_t bytes[BOUND_BYTES];
	uint8_t length;
	bool is_exact;
};

/** What the file's footer says of a chunk. */
struct column_chunk {
	enum parquet_encoding encoding;		   /* of its data page */
	uint64_t dictionary_bytes;		   /* 0 if it has none */
	uint64_t stored_bytes, uncompressed_bytes; /* of both pages, with their headers */
	uint32_t null_count;
	bool has_bounds;
	struct bound least, greatest;
};

/** The memory that one thread encodes with. */
struct chunk_encoder;

NEVER_NULL struct chunk_encoder *chunk_encoder_new(void);
void chunk_encoder_free(struct chunk_encoder *encoder);
DEFINE_AUTO(chunk_encoder_free, struct chunk_encoder *)

/** Append the pages of one of a batch's columns to `out`. */
void chunk_encode(struct chunk_encoder *encoder, const struct batch *batch,
		  const struct batch_column *column, struct text *out, struct column_chunk *chunk);
