/*
 * Writes Thrift's compact protocol, in which Parquet has its headers and its footer. A field is
 * given by its id, and those of a structure must come in rising order, at most 15 apart. An item of
 * a list has the id THRIFT_ITEM.
 */
#pragma once

#include "base/text.h"

#include <stdint.h>

#define THRIFT_ITEM 0
#define THRIFT_MAX_DEPTH 8

enum thrift_type {
	THRIFT_TRUE = 1,
	THRIFT_FALSE = 2,
	THRIFT_I8 = 3,
	THRIFT_I32 = 5, /* also an enumeration */
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

/** Set `out`, and zero the rest. It is then inside the outermost structure. */
struct thrift {
	struct text *out;
	unsigned depth;
	uint8_t last_ids[THRIFT_MAX_DEPTH];
};

void thrift_put_bool(struct thrift *thrift, unsigned id, bool value);
void thrift_put_i8(struct thrift *thrift, unsigned id, int8_t value);
void thrift_put_i32(struct thrift *thrift, unsigned id, int32_t value);
void thrift_put_i64(struct thrift *thrift, unsigned id, int64_t value);
void thrift_put_binary(struct thrift *thrift, unsigned id, const void *bytes, size_t size);

/** Exactly `count` items must follow. */
void thrift_begin_list(struct thrift *thrift, unsigned id, enum thrift_type item_type,
		       size_t count);

void thrift_begin_struct(struct thrift *thrift, unsigned id);

/** It also ends the outermost one. */
void thrift_end_struct(struct thrift *thrift);
