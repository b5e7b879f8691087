/*
 * A batch holds the rows of a table that are to become one of Parquet's row groups, a column at a
 * time. Filling it does little more than copy, since the thread that reads the trace does that.
 * Other threads encode it (column_chunk.h).
 */
#pragma once

#include "analysis/sql/tables/cell.h"

/** Every column may hold nulls. */
enum parquet_type {
	PARQUET_SIGNED,
	PARQUET_UNSIGNED,
	PARQUET_DOUBLE,
	PARQUET_STRING, /* bytes that are not UTF-8 become U+FFFD */
	PARQUET_BYTES,
};

struct parquet_column {
	const char *name;
	enum parquet_type type;
};

struct batch_column {
	enum parquet_type type;
	enum cell_type cell_type; /* of the cells that need no conversion */
	uint32_t value_count;
	uint64_t *values;   /* those that are not null: a number's bits, or a bytes_ref() */
	uint8_t *has_value; /* by row */
};

struct batch {
	uint32_t row_count, row_capacity;
	struct text bytes;
	size_t column_count;
	struct batch_column columns[];
};

/* A text that is no longer than this is kept once if it repeats, as names do from row to row. */
#define BATCH_SHARED_BYTES 64

static inline bool parquet_type_has_bytes(enum parquet_type type)
{
	return type >= PARQUET_STRING;
}

static inline uint64_t bytes_ref(size_t offset, uint32_t length)
{
	return (uint64_t)offset << 32 | length;
}

static inline uint32_t ref_length(uint64_t ref)
{
	return (uint32_t)ref;
}

static inline const char *ref_bytes(const struct batch *batch, uint64_t ref)
{
	return batch->bytes.bytes + (ref >> 32);
}

NEVER_NULL struct batch *batch_new(const struct parquet_column *columns, size_t column_count,
				   uint32_t row_capacity);
void batch_free(struct batch *batch);

void batch_grow(struct batch *batch, uint32_t row_capacity);

/** The memory that it takes. */
static inline size_t batch_size(const struct batch *batch)
{
	return batch->column_count * batch->row_capacity * (sizeof(uint64_t) + 1) +
	       batch->bytes.capacity;
}

static inline uint64_t batch_add_bytes(struct batch *batch, const char *bytes, uint32_t length)
{
	memcpy(text_room(&batch->bytes, length), bytes, length);
	batch->bytes.length += length;
	return bytes_ref(batch->bytes.length - length, length);
}

/** Numbers become their digits, and digits become numbers. */
uint64_t batch_convert(struct batch *batch, enum parquet_type type, struct cell cell);

/** Set a cell of the row after the last, for which there must be room. */
static ALWAYS_INLINE void batch_put(struct batch *batch, size_t index, struct cell cell)
{
	struct batch_column *column = &batch->columns[index];
	column->has_value[batch->row_count] = cell.type != CELL_NULL;
	if (cell.type == CELL_NULL)
		return;
	uint64_t *value = &column->values[column->value_count++];
	if (unlikely(cell.type != column->cell_type))
		*value = batch_convert(batch, column->type, cell);
	else if (!cell_has_bytes(cell))
		*value = cell.integer;
	else if (value > column->values && ref_length(value[-1]) == cell.length &&
		 cell.length <= BATCH_SHARED_BYTES &&
		 memcmp(ref_bytes(batch, value[-1]), cell.text ?: "", cell.length) == 0)
		*value = value[-1];
	else
		*value = batch_add_bytes(batch, cell.text ?: "", cell.length);
}

/** Once it is full: make every string valid UTF-8, without which readers refuse the file. */
void batch_mend_strings(struct batch *batch);
