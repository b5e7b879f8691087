/* Parquet's ways of laying out the values of a page, before it is compressed. Each appends. */
#pragma once

#include "analysis/parquet/batch.h"

/** The format's numbers for them. */
enum parquet_encoding {
	ENCODING_PLAIN = 0,
	ENCODING_RLE = 3,
	ENCODING_DELTA_BINARY_PACKED = 5,
	ENCODING_RLE_DICTIONARY = 8,
};

/** Which rows have a value: the "definition levels", with which a data page begins. */
void encode_levels(struct text *out, const struct batch_column *column, uint32_t row_count);

void encode_plain(struct text *out, const struct batch *batch, enum parquet_type type,
		  const uint64_t *values, size_t count);

/** Integers, as differences. There must be at least one. */
void encode_deltas(struct text *out, const uint64_t *values, size_t count);

/** Places in a dictionary that has `entry_count` entries. */
void encode_indexes(struct text *out, const uint16_t *indexes, size_t count, size_t entry_count);
