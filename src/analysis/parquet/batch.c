#include "analysis/parquet/batch.h"

#include "base/format/number.h"
#include "base/format/utf8.h"

#include <math.h>

struct batch *batch_new(const struct parquet_column *columns, size_t column_count,
			uint32_t row_capacity)
{
	static const enum cell_type cell_types[] = {
		[PARQUET_SIGNED] = CELL_INTEGER, [PARQUET_UNSIGNED] = CELL_INTEGER,
		[PARQUET_DOUBLE] = CELL_REAL,	 [PARQUET_STRING] = CELL_TEXT,
		[PARQUET_BYTES] = CELL_BLOB,
	};
	struct batch *batch = xcalloc(1, sizeof(*batch) + column_count * sizeof(*batch->columns));
	batch->column_count = column_count;
	for (size_t i = 0; i < column_count; i++)
		batch->columns[i] =
			(struct batch_column){ .type = columns[i].type,
					       .cell_type = cell_types[columns[i].type] };
	batch_grow(batch, row_capacity);
	return batch;
}

void batch_free(struct batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		free(batch->columns[i].values);
		free(batch->columns[i].has_value);
	}
	text_fini(&batch->bytes);
	free(batch);
}

void batch_grow(struct batch *batch, uint32_t row_capacity)
{
	batch->row_capacity = row_capacity;
	for (size_t i = 0; i < batch->column_count; i++) {
		struct batch_column *column = &batch->columns[i];
		column->values = xreallocarray(column->values, row_capacity, sizeof(uint64_t));
		column->has_value = xreallocarray(column->has_value, row_capacity, 1);
	}
}

static uint64_t number_as_bytes(struct batch *batch, struct cell cell)
{
	char digits[64], *end;
	if (cell.type == CELL_INTEGER)
		end = put_signed(digits, cell.integer);
	else if (isfinite(cell.real))
		end = put_exact(digits, cell.real);
	else
		end = put_general(digits, cell.real);
	return batch_add_bytes(batch, digits, end - digits);
}

uint64_t batch_convert(struct batch *batch, enum parquet_type type, struct cell cell)
{
	if (parquet_type_has_bytes(type))
		return cell_has_bytes(cell) ? batch_add_bytes(batch, cell.text ?: "", cell.length)
					    : number_as_bytes(batch, cell);
	if (type == PARQUET_DOUBLE)
		return (struct cell){ .real = (double)cell.integer }.integer;
	// SQL gives an unsigned number of 2^63 or more as text.
	uint64_t number = 0;
	for (uint32_t i = 0; i < cell.length; i++)
		number = number * 10 + (cell.text[i] - '0');
	return number;
}

void batch_mend_strings(struct batch *batch)
{
	if (ascii_prefix_length(batch->bytes.bytes, batch->bytes.length) == batch->bytes.length)
		return;
	AUTO_TEXT struct text mended = { 0 };
	for (struct batch_column *column = batch->columns;
	     column < batch->columns + batch->column_count; column++) {
		for (uint32_t i = 0; column->type == PARQUET_STRING && i < column->value_count;
		     i++) {
			const char *text = ref_bytes(batch, column->values[i]);
			uint32_t length = ref_length(column->values[i]);
			if (utf8_prefix_length(text, length) == length)
				continue;
			mended.length = 0;
			utf8_append_mended(&mended, text, length);
			column->values[i] = batch_add_bytes(batch, mended.bytes, mended.length);
		}
	}
}
