/* The ids of the fields, and the numbers of the enumerations, are those of parquet.thrift. */
#include "analysis/parquet/footer.h"

#include "analysis/parquet/thrift.h"
#include "base/format/utf8.h"

#include <endian.h>
#include <sys/stat.h>

#define WRITER_PREFIX "tracelight version "

/* Enough for the tail of a table with as many columns as SQL allows. */
#define TAIL_BYTES 8192

enum {
	TYPE_INT64 = 2,
	TYPE_DOUBLE = 5,
	TYPE_BYTE_ARRAY = 6,
	REPETITION_OPTIONAL = 1,
	CONVERTED_UTF8 = 0,
	CONVERTED_UINT_64 = 14,
	CODEC_ZSTD = 6,
};

static int physical_type(enum parquet_type type)
{
	return parquet_type_has_bytes(type) ? TYPE_BYTE_ARRAY
	       : type == PARQUET_DOUBLE	    ? TYPE_DOUBLE
					    : TYPE_INT64;
}

static void put_string(struct thrift *thrift, unsigned id, const char *string)
{
	AUTO_TEXT struct text mended = { 0 };
	utf8_append_mended(&mended, string, strlen(string));
	thrift_put_binary(thrift, id, mended.bytes, mended.length);
}

/* A type is said twice: as a ConvertedType for older readers, and as a LogicalType. */
static void put_schema_element(struct thrift *thrift, const struct parquet_column *column)
{
	bool is_unsigned = column->type == PARQUET_UNSIGNED;
	thrift_begin_struct(thrift, THRIFT_ITEM);
	thrift_put_i32(thrift, 1, physical_type(column->type));
	thrift_put_i32(thrift, 3, REPETITION_OPTIONAL);
	put_string(thrift, 4, column->name);
	if (is_unsigned || column->type == PARQUET_STRING) {
		thrift_put_i32(thrift, 6, is_unsigned ? CONVERTED_UINT_64 : CONVERTED_UTF8);
		thrift_begin_struct(thrift, 10);
		thrift_begin_struct(thrift, is_unsigned ? 10 : 1); // IntType, or StringType
		if (is_unsigned) {
			thrift_put_i8(thrift, 1, 64);
			thrift_put_bool(thrift, 2, false);
		}
		thrift_end_struct(thrift);
		thrift_end_struct(thrift);
	}
	thrift_end_struct(thrift);
}

void footer_put_head(struct text *out, struct parquet_schema schema, uint64_t row_count,
		     size_t group_count)
{
	struct thrift thrift = { .out = out };
	thrift_put_i32(&thrift, 1, 1); // the format's version
	thrift_begin_list(&thrift, 2, THRIFT_STRUCT, 1 + schema.column_count);
	thrift_begin_struct(&thrift, THRIFT_ITEM); // the root, whose children are the columns
	put_string(&thrift, 4, "schema");
	thrift_put_i32(&thrift, 5, (int32_t)schema.column_count);
	thrift_end_struct(&thrift);
	for (size_t i = 0; i < schema.column_count; i++)
		put_schema_element(&thrift, &schema.columns[i]);
	thrift_put_i64(&thrift, 3, (int64_t)row_count);
	thrift_begin_list(&thrift, 4, THRIFT_STRUCT, group_count);
}

static void put_statistics(struct thrift *thrift, const struct column_chunk *chunk)
{
	thrift_put_i64(thrift, 3, chunk->null_count);
	if (!chunk->has_bounds)
		return;
	thrift_put_binary(thrift, 5, chunk->greatest.bytes, chunk->greatest.length);
	thrift_put_binary(thrift, 6, chunk->least.bytes, chunk->least.length);
	thrift_put_bool(thrift, 7, chunk->greatest.is_exact);
	thrift_put_bool(thrift, 8, chunk->least.is_exact);
}

static void put_column_metadata(struct thrift *thrift, const struct parquet_column *column,
				const struct column_chunk *chunk, uint32_t row_count,
				uint64_t offset)
{
	thrift_put_i32(thrift, 1, physical_type(column->type));
	thrift_begin_list(thrift, 2, THRIFT_I32, chunk->dictionary_bytes ? 3 : 2);
	thrift_put_i32(thrift, THRIFT_ITEM, ENCODING_RLE);
	thrift_put_i32(thrift, THRIFT_ITEM, chunk->encoding);
	if (chunk->dictionary_bytes)
		thrift_put_i32(thrift, THRIFT_ITEM, ENCODING_PLAIN);
	thrift_begin_list(thrift, 3, THRIFT_BINARY, 1); // its path in the schema
	put_string(thrift, THRIFT_ITEM, column->name);
	thrift_put_i32(thrift, 4, CODEC_ZSTD);
	thrift_put_i64(thrift, 5, row_count);
	thrift_put_i64(thrift, 6, (int64_t)chunk->uncompressed_bytes);
	thrift_put_i64(thrift, 7, (int64_t)chunk->stored_bytes);
	thrift_put_i64(thrift, 9, (int64_t)(offset + chunk->dictionary_bytes));
	if (chunk->dictionary_bytes)
		thrift_put_i64(thrift, 11, (int64_t)offset);
	thrift_begin_struct(thrift, 12);
	put_statistics(thrift, chunk);
	thrift_end_struct(thrift);
}

void footer_put_group(struct text *out, struct parquet_schema schema,
		      const struct column_chunk *chunks, uint32_t row_count, uint64_t offset)
{
	struct thrift thrift = { .out = out };
	uint64_t stored_bytes = 0, uncompressed_bytes = 0;
	thrift_begin_list(&thrift, 1, THRIFT_STRUCT, schema.column_count);
	for (size_t i = 0; i < schema.column_count; i++) {
		thrift_begin_struct(&thrift, THRIFT_ITEM);
		thrift_put_i64(&thrift, 2, 0); // file_offset, which is required but no longer used
		thrift_begin_struct(&thrift, 3);
		put_column_metadata(&thrift, &schema.columns[i], &chunks[i], row_count,
				    offset + stored_bytes);
		thrift_end_struct(&thrift);
		thrift_end_struct(&thrift);
		stored_bytes += chunks[i].stored_bytes;
		uncompressed_bytes += chunks[i].uncompressed_bytes;
	}
	thrift_put_i64(&thrift, 2, (int64_t)uncompressed_bytes);
	thrift_put_i64(&thrift, 3, row_count);
	thrift_put_i64(&thrift, 5, (int64_t)offset);
	thrift_put_i64(&thrift, 6, (int64_t)stored_bytes);
	thrift_end_struct(&thrift);
}

/* Without an order for each column, which is that of its type, readers ignore the bounds. */
static void put_column_orders(struct thrift *thrift, size_t column_count)
{
	thrift_begin_list(thrift, 7, THRIFT_STRUCT, column_count);
	for (size_t i = 0; i < column_count; i++) {
		thrift_begin_struct(thrift, THRIFT_ITEM);
		thrift_begin_struct(thrift, 1);
		thrift_end_struct(thrift);
		thrift_end_struct(thrift);
	}
	thrift_end_struct(thrift);
}

struct error *footer_put_tail(struct text *out, struct parquet_schema schema, uint64_t bytes_before)
{
	size_t start = out->length;
	struct thrift thrift = { .out = out, .last_ids = { 4 } };
	put_string(&thrift, 6, WRITER_PREFIX TRACELIGHT_VERSION);
	put_column_orders(&thrift, schema.column_count);
	uint64_t size = bytes_before + out->length - start;
	if (size > INT32_MAX)
		return error_new(ERROR_FAILED,
				 "its footer would be over 2 GiB; export less at once");
	text_append(out, &(uint32_t){ htole32(size) }, sizeof(uint32_t));
	text_append(out, PARQUET_MAGIC, strlen(PARQUET_MAGIC));
	return NULL;
}

/* Another writer's file may have our name among its values, but not with just the orders after. */
bool footer_is_ours(int fd)
{
	char tail[TAIL_BYTES];
	struct stat status;
	if (fstat(fd, &status) != 0)
		return false;
	ssize_t size = pread(fd, tail, sizeof(tail), MAX(status.st_size - TAIL_BYTES, 0));
	if (size < 8 || memcmp(tail + size - 4, PARQUET_MAGIC, 4) != 0)
		return false;
	const char *end = tail + size - 8;
	for (const char *name = tail + 1;
	     name < end && (name = memmem(name, end - name, WRITER_PREFIX, strlen(WRITER_PREFIX)));
	     name++) {
		size_t length = (uint8_t)name[-1],
		       left = end - name - MIN(length, (size_t)(end - name));
		// Each order takes three bytes, and what is around them from three to five.
		AUTO_TEXT struct text orders = { 0 };
		put_column_orders(&(struct thrift){ .out = &orders, .last_ids = { 6 } },
				  left >= 3 ? left / 3 - 1 : 0);
		if (orders.length == left && memcmp(end - left, orders.bytes, left) == 0)
			return true;
	}
	return false;
}
