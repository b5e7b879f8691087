#include "analysis/parquet/thrift.h"

#include "base/format/varint.h"

#include <assert.h>

static void put_byte(struct thrift *thrift, uint8_t byte)
{
	text_append(thrift->out, &byte, 1);
}

static void put_field(struct thrift *thrift, unsigned id, enum thrift_type type)
{
	if (id == THRIFT_ITEM)
		return;
	unsigned step = id - thrift->last_ids[thrift->depth];
	assert(step >= 1 && step <= 15);
	thrift->last_ids[thrift->depth] = id;
	put_byte(thrift, step << 4 | type);
}

void thrift_put_bool(struct thrift *thrift, unsigned id, bool value)
{
	put_field(thrift, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_i8(struct thrift *thrift, unsigned id, int8_t value)
{
	put_field(thrift, id, THRIFT_I8);
	put_byte(thrift, value);
}

void thrift_put_i32(struct thrift *thrift, unsigned id, int32_t value)
{
	put_field(thrift, id, THRIFT_I32);
	append_varint(thrift->out, zigzag_encode(value));
}

void thrift_put_i64(struct thrift *thrift, unsigned id, int64_t value)
{
	put_field(thrift, id, THRIFT_I64);
	append_varint(thrift->out, zigzag_encode(value));
}

void thrift_put_binary(struct thrift *thrift, unsigned id, const void *bytes, size_t size)
{
	put_field(thrift, id, THRIFT_BINARY);
	append_varint(thrift->out, size);
	text_append(thrift->out, bytes, size);
}

void thrift_begin_list(struct thrift *thrift, unsigned id, enum thrift_type item_type, size_t count)
{
	put_field(thrift, id, THRIFT_LIST);
	put_byte(thrift, MIN(count, 15) << 4 | item_type);
	if (count >= 15)
		append_varint(thrift->out, count);
}

void thrift_begin_struct(struct thrift *thrift, unsigned id)
{
	put_field(thrift, id, THRIFT_STRUCT);
	assert(thrift->depth + 1 < THRIFT_MAX_DEPTH);
	thrift->last_ids[++thrift->depth] = 0;
}

void thrift_end_struct(struct thrift *thrift)
{
	put_byte(thrift, 0);
	thrift->depth -= thrift->depth > 0;
}
