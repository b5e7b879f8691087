#include "analysis/parquet/encodings.h"

#include "base/format/varint.h"

#include <endian.h>

#define DELTA_BLOCK 128
#define DELTA_MINIBLOCK 32

static uint8_t *append_zeros(struct text *out, size_t size)
{
	uint8_t *at = memset(text_room(out, size), 0, size);
	out->length += size;
	return at;
}

/* Levels and indexes are in runs: of one repeated value, or of groups of eight packed ones. */
static void put_repeated_run(struct text *out, size_t count, uint8_t value)
{
	append_varint(out, count << 1);
	*append_zeros(out, 1) = value;
}

static uint8_t *begin_packed_run(struct text *out, size_t count, unsigned bit_width)
{
	size_t groups = (count + 7) / 8;
	append_varint(out, groups << 1 | 1);
	return append_zeros(out, groups * bit_width);
}

void encode_levels(struct text *out, const struct batch_column *column, uint32_t row_count)
{
	uint32_t size;
	size_t start = out->length;
	append_zeros(out, sizeof(size));
	if (!column->value_count || column->value_count == row_count) {
		put_repeated_run(out, row_count, column->value_count > 0);
	} else {
		uint8_t *bits = begin_packed_run(out, row_count, 1);
		for (uint32_t row = 0; row < row_count; row++)
			bits[row / 8] |= column->has_value[row] << row % 8;
	}
	size = htole32(out->length - start - sizeof(size));
	memcpy(out->bytes + start, &size, sizeof(size));
}

void encode_plain(struct text *out, const struct batch *batch, enum parquet_type type,
		  const uint64_t *values, size_t count)
{
	for (const uint64_t *value = values; value < values + count; value++) {
		if (!parquet_type_has_bytes(type)) {
			memcpy(text_room(out, 8), &(uint64_t){ htole64(*value) }, 8);
			out->length += 8;
			continue;
		}
		uint32_t length = ref_length(*value);
		char *at = mempcpy(text_room(out, 4 + length), &(uint32_t){ htole32(length) }, 4);
		memcpy(at, ref_bytes(batch, *value), length);
		out->length += 4 + length;
	}
}

static void pack_miniblock(struct text *out, const uint64_t *numbers, unsigned width)
{
	char *at = text_room(out, DELTA_MINIBLOCK * 8 + 8);
	uint64_t word = 0;
	unsigned filled = 0;
	for (size_t i = 0; width && i < DELTA_MINIBLOCK; i++) {
		word |= numbers[i] << filled;
		filled += width;
		if (filled < 64)
			continue;
		at = mempcpy(at, &(uint64_t){ htole64(word) }, 8);
		filled -= 64;
		word = filled ? numbers[i] >> (width - filled) : 0;
	}
	memcpy(at, &(uint64_t){ htole64(word) }, 8);
	out->length += DELTA_MINIBLOCK * width / 8;
}

/* values[-1] is the one before the block. The arithmetic wraps, as the format asks. */
static void put_delta_block(struct text *out, const uint64_t *values, size_t count)
{
	uint64_t deltas[DELTA_BLOCK] = { 0 };
	int64_t least = INT64_MAX;
	for (size_t i = 0; i < count; i++) {
		deltas[i] = values[i] - *(values + i - 1);
		least = MIN(least, (int64_t)deltas[i]);
	}
	append_varint(out, zigzag_encode(least));
	size_t widths = out->length;
	append_zeros(out, DELTA_BLOCK / DELTA_MINIBLOCK);
	for (size_t first = 0; first < count; first += DELTA_MINIBLOCK) {
		uint64_t bits = 0;
		for (size_t i = first; i < MIN(count, first + DELTA_MINIBLOCK); i++)
			bits |= deltas[i] -= least;
		unsigned width = bits ? 64 - __builtin_clzll(bits) : 0;
		out->bytes[widths++] = (char)width;
		pack_miniblock(out, deltas + first, width);
	}
}

void encode_deltas(struct text *out, const uint64_t *values, size_t count)
{
	append_varint(out, DELTA_BLOCK);
	append_varint(out, DELTA_BLOCK / DELTA_MINIBLOCK);
	append_varint(out, count);
	append_varint(out, zigzag_encode((int64_t)values[0]));
	for (size_t first = 1; first < count; first += DELTA_BLOCK)
		put_delta_block(out, values + first, MIN(count - first, DELTA_BLOCK));
}

/* Each index takes whole bytes, since zstd finds no repeats in bits that straddle them. */
void encode_indexes(struct text *out, const uint16_t *indexes, size_t count, size_t entry_count)
{
	unsigned width = entry_count <= 256 ? 8 : 16;
	*append_zeros(out, 1) = width;
	if (entry_count == 1) {
		put_repeated_run(out, count, 0);
		return;
	}
	uint8_t *at = begin_packed_run(out, count, width);
	for (size_t i = 0; width == 8 && i < count; i++)
		at[i] = indexes[i];
	for (size_t i = 0; width == 16 && i < count; i++)
		memcpy(at + 2 * i, &(uint16_t){ htole16(indexes[i]) }, 2);
}
