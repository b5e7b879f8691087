#include "analysis/parquet/column_chunk.h"

#include "analysis/parquet/thrift.h"

#include <assert.h>
#include <endian.h>
#include <math.h>
#include <zstd.h>

#define ZSTD_LEVEL 1
#define DICTIONARY_LIMIT UINT16_MAX

/* A value that is not found in so many slots ends the dictionary, so no input makes it slow. */
#define PROBE_LIMIT 64

enum page_type {
	DATA_PAGE = 0,
	DICTIONARY_PAGE = 2,
};

struct chunk_encoder {
	ZSTD_CCtx *zstd;
	struct text page, compressed;
	VECTOR(uint64_t) entries;		    /* of the dictionary */
	VECTOR(uint16_t) indexes;		    /* by value */
	uint16_t slots[2 * (DICTIONARY_LIMIT + 1)]; /* a hash table of 1 + an index, or 0 */
};

struct chunk_encoder *chunk_encoder_new(void)
{
	struct chunk_encoder *encoder = NEW(struct chunk_encoder);
	encoder->zstd = ZSTD_createCCtx();
	return encoder;
}

void chunk_encoder_free(struct chunk_encoder *encoder)
{
	ZSTD_freeCCtx(encoder->zstd);
	text_fini(&encoder->page);
	text_fini(&encoder->compressed);
	vector_fini(&encoder->entries);
	vector_fini(&encoder->indexes);
	free(encoder);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* A word at a time, unlike hash_bytes(), since every text of the trace comes here. */
static uint64_t hash_text(const char *text, uint32_t length)
{
	uint64_t hash = length, word = 0;
	if (length < sizeof(word)) {
		for (uint32_t i = 0; i < length; i++)
			word = word << 8 | (uint8_t)text[i];
		return mix(hash, word);
	}
	for (uint32_t at = 0; at < length; at += sizeof(word)) {
		memcpy(&word, text + MIN(at, length - sizeof(word)), sizeof(word));
		hash = mix(hash, word);
	}
	return hash;
}

static bool are_same_bytes(const struct batch *batch, uint64_t left, uint64_t right)
{
	return ref_length(left) == ref_length(right) &&
	       memcmp(ref_bytes(batch, left), ref_bytes(batch, right), ref_length(left)) == 0;
}

/* Fill `entries` and `indexes`. It gives up as soon as the values turn out to repeat too little. */
static ALWAYS_INLINE bool build_dictionary(struct chunk_encoder *encoder, const struct batch *batch,
					   const struct batch_column *column, bool has_bytes)
{
	size_t count = column->value_count, entry_count = 0, slot_count = 16;
	size_t limit = MIN(has_bytes ? count / 2 + 1 : count / 16 + 1, DICTIONARY_LIMIT);
	while (slot_count < 2 * limit)
		slot_count *= 2;
	memset(encoder->slots, 0, slot_count * sizeof(*encoder->slots));
	vector_reserve(&encoder->entries, limit);
	vector_reserve(&encoder->indexes, count);
	uint64_t *entries = encoder->entries.items;
	uint16_t *indexes = encoder->indexes.items, *slots = encoder->slots;

	for (size_t i = 0; i < count; i++) {
		uint64_t value = column->values[i];
		if (i && value == column->values[i - 1]) {
			indexes[i] = indexes[i - 1];
			continue;
		}
		uint64_t hash =
			has_bytes ? hash_text(ref_bytes(batch, value), ref_length(value)) : value;
		size_t slot = mix(hash, hash >> 29) & (slot_count - 1);
		for (size_t probes = 0;
		     slots[slot] &&
		     !(has_bytes ? are_same_bytes(batch, entries[slots[slot] - 1], value)
				 : entries[slots[slot] - 1] == value);
		     slot = (slot + 1) & (slot_count - 1))
			if (++probes == PROBE_LIMIT)
				return false;
		if (!slots[slot]) {
			if (entry_count == limit || entry_count > 2048 + i * 3 / 4)
				return false;
			entries[entry_count++] = value;
			slots[slot] = entry_count;
		}
		indexes[i] = slots[slot] - 1;
	}
	encoder->entries.count = entry_count;
	return true;
}

static void set_number_bound(struct bound *bound, uint64_t bits)
{
	*bound = (struct bound){ .length = sizeof(bits), .is_exact = true };
	memcpy(bound->bytes, &(uint64_t){ htole64(bits) }, sizeof(bits));
}

static bool bound_integers(const uint64_t *values, size_t count, bool is_signed,
			   struct column_chunk *chunk)
{
	uint64_t flip = (uint64_t)is_signed << 63, least = UINT64_MAX, greatest = 0;
	for (size_t i = 0; i < count; i++) {
		least = MIN(least, values[i] ^ flip);
		greatest = MAX(greatest, values[i] ^ flip);
	}
	set_number_bound(&chunk->least, least ^ flip);
	set_number_bound(&chunk->greatest, greatest ^ flip);
	return true;
}

/* Readers disagree on where NaN lies, so with one there are no bounds. A zero counts as both. */
static bool bound_doubles(const uint64_t *values, size_t count, struct column_chunk *chunk)
{
	double least = INFINITY, greatest = -INFINITY;
	for (size_t i = 0; i < count; i++) {
		double value = (struct cell){ .integer = (int64_t)values[i] }.real;
		if (isnan(value))
			return false;
		least = MIN(least, value);
		greatest = MAX(greatest, value);
	}
	set_number_bound(&chunk->least, (struct cell){ .real = least != 0 ? least : -0.0 }.integer);
	set_number_bound(&chunk->greatest,
			 (struct cell){ .real = greatest != 0 ? greatest : 0.0 }.integer);
	return true;
}

static bool is_before(const struct batch *batch, uint64_t left, uint64_t right)
{
	int order = memcmp(ref_bytes(batch, left), ref_bytes(batch, right),
			   MIN(ref_length(left), ref_length(right)));
	return order ? order < 0 : ref_length(left) < ref_length(right);
}

/* A text is cut after an ASCII character, so that it stays UTF-8 when that one is raised. */
static bool set_text_bound(struct bound *bound, const struct batch *batch, uint64_t ref,
			   bool is_greatest)
{
	bound->is_exact = ref_length(ref) <= BOUND_BYTES;
	bound->length = MIN(ref_length(ref), BOUND_BYTES);
	memcpy(bound->bytes, ref_bytes(batch, ref), bound->length);
	if (bound->is_exact)
		return true;
	while (bound->length && bound->bytes[bound->length - 1] >= 0x7f)
		bound->length--;
	if (bound->length)
		bound->bytes[bound->length - 1] += is_greatest;
	return bound->length;
}

static bool find_bounds(const struct batch *batch, enum parquet_type type, const uint64_t *values,
			size_t count, struct column_chunk *chunk)
{
	if (type == PARQUET_DOUBLE)
		return bound_doubles(values, count, chunk);
	if (!parquet_type_has_bytes(type))
		return bound_integers(values, count, type == PARQUET_SIGNED, chunk);
	uint64_t least = values[0], greatest = values[0];
	for (size_t i = 1; i < count; i++) {
		if (is_before(batch, values[i], least))
			least = values[i];
		else if (is_before(batch, greatest, values[i]))
			greatest = values[i];
	}
	return set_text_bound(&chunk->least, batch, least, false) &&
	       set_text_bound(&chunk->greatest, batch, greatest, true);
}

/* Compress the encoder's page, and append it after a PageHeader. */
static void put_page(struct chunk_encoder *encoder, enum page_type type, size_t value_count,
		     struct text *out, struct column_chunk *chunk)
{
	struct text *page = &encoder->page;
	size_t room = ZSTD_compressBound(page->length), start = out->length;
	size_t size = ZSTD_compressCCtx(encoder->zstd, text_room(&encoder->compressed, room), room,
					page->bytes, page->length, ZSTD_LEVEL);
	assert(!ZSTD_isError(size)); // With that much room, only memory can run out.

	struct thrift header = { .out = out };
	thrift_put_i32(&header, 1, type);
	thrift_put_i32(&header, 2, (int32_t)page->length);
	thrift_put_i32(&header, 3, (int32_t)size);
	thrift_begin_struct(&header, type == DATA_PAGE ? 5 : 7);
	thrift_put_i32(&header, 1, (int32_t)value_count);
	thrift_put_i32(&header, 2, type == DATA_PAGE ? chunk->encoding : ENCODING_PLAIN);
	if (type == DATA_PAGE) {
		thrift_put_i32(&header, 3, ENCODING_RLE); // of definition levels
		thrift_put_i32(&header, 4,
			       ENCODING_RLE); // of repetition levels, of which it has none
	}
	thrift_end_struct(&header);
	thrift_end_struct(&header);

	chunk->uncompressed_bytes += out->length - start + page->length;
	text_append(out, encoder->compressed.bytes, size);
	chunk->stored_bytes += out->length - start;
	page->length = 0;
}

static enum parquet_encoding choose_encoding(struct chunk_encoder *encoder,
					     const struct batch *batch,
					     const struct batch_column *column)
{
	bool has_bytes = parquet_type_has_bytes(column->type);
	if (!column->value_count)
		return ENCODING_PLAIN;
	if (has_bytes ? build_dictionary(encoder, batch, column, true)
		      : build_dictionary(encoder, batch, column, false))
		return ENCODING_RLE_DICTIONARY;
	return has_bytes || column->type == PARQUET_DOUBLE ? ENCODING_PLAIN
							   : ENCODING_DELTA_BINARY_PACKED;
}

void chunk_encode(struct chunk_encoder *encoder, const struct batch *batch,
		  const struct batch_column *column, struct text *out, struct column_chunk *chunk)
{
	*chunk = (struct column_chunk){ .encoding = choose_encoding(encoder, batch, column),
					.null_count = batch->row_count - column->value_count };
	bool has_dictionary = chunk->encoding == ENCODING_RLE_DICTIONARY;
	const uint64_t *values = has_dictionary ? encoder->entries.items : column->values;
	size_t count = has_dictionary ? encoder->entries.count : column->value_count;
	chunk->has_bounds = count && find_bounds(batch, column->type, values, count, chunk);
	if (has_dictionary) {
		encode_plain(&encoder->page, batch, column->type, values, count);
		put_page(encoder, DICTIONARY_PAGE, count, out, chunk);
		chunk->dictionary_bytes = chunk->stored_bytes;
	}

	encode_levels(&encoder->page, column, batch->row_count);
	if (has_dictionary)
		encode_indexes(&encoder->page, encoder->indexes.items, column->value_count, count);
	else if (chunk->encoding == ENCODING_DELTA_BINARY_PACKED)
		encode_deltas(&encoder->page, values, count);
	else
		encode_plain(&encoder->page, batch, column->type, values, count);
	put_page(encoder, DATA_PAGE, batch->row_count, out, chunk);
}
