/*
 * Encodes facts into blocks, and scans them. A fact starts with three bytes: its kind, its detail,
 * and a bit for each optional member that is not zero. Varints follow: its end as a difference from
 * the previous fact's, its length, its thread, and the optional members.
 */
#include "analysis/facts/facts.h"
#include "base/format/number.h"

#include <string.h>

enum {
	HAS_KEY = 1,
	HAS_OTHER = 2,
	HAS_NAME = 4,
	HAS_FILE = 8,
	HAS_STACK = 16,
	HAS_TEXT = 32,
};

static enum fact_series series_of(const struct fact *fact)
{
	if (fact->kind == FACT_SPAN)
		return span_series(fact->name);
	if (fact->kind == FACT_MENTION)
		return SERIES_OF_MENTIONS;
	uint64_t length_ns = fact_length_ns(fact);
	return SERIES_OF_THREADS + (length_ns > 10 * NS_PER_MS) + (length_ns > 300 * NS_PER_MS) +
	       (length_ns > 10 * NS_PER_SEC);
}

static ALWAYS_INLINE uint8_t *put_member(uint8_t *at, uint8_t *present, uint8_t bit, uint64_t value)
{
	if (!value)
		return at;
	*present |= bit;
	return put_varint(at, value);
}

static void flush_series(struct fact_writer *writer, struct facts *facts, enum fact_series series)
{
	struct fact_block *block = &writer->series[series].block;
	if (!block->size)
		return;
	block->series = series;
	block->offset = store_append(&facts->store, writer->series[series].bytes, block->size);
	vector_push(&facts->blocks, *block);
	block->size = 0;
}

void fact_write(struct fact_writer *writer, struct facts *facts, const struct fact *fact)
{
	enum fact_series series = series_of(fact);
	__auto_type open = &writer->series[series];
	struct fact_block *block = &open->block;
	if (!block->size) {
		*block = (struct fact_block){ .begin_ns = INT64_MAX, .end_ns = INT64_MIN };
		open->previous_ns = 0;
	}
	uint8_t *head = open->bytes + block->size, present = 0;
	uint8_t *at = put_varint(head + 3, (uint64_t)fact->end_ns - (uint64_t)open->previous_ns);
	at = put_varint(at, fact_length_ns(fact));
	at = put_varint(at, fact->thread);
	at = put_member(at, &present, HAS_KEY, fact->key);
	at = put_member(at, &present, HAS_OTHER, fact->other);
	at = put_member(at, &present, HAS_NAME, fact->name);
	at = put_member(at, &present, HAS_FILE, fact->file);
	at = put_member(at, &present, HAS_STACK, fact->stack);
	if (fact->text) {
		present |= HAS_TEXT;
		at = mempcpy(at, fact->text, strnlen(fact->text, FACT_TEXT_BYTES));
		*at++ = '\0';
	}
	head[0] = fact->kind;
	head[1] = fact->detail;
	head[2] = present;

	facts->totals.kinds |= 1U << fact->kind;
	open->previous_ns = fact->end_ns;
	block->begin_ns = MIN(block->begin_ns, MIN(fact->begin_ns, fact->end_ns));
	block->end_ns = MAX(block->end_ns, fact->end_ns);
	block->size = at - open->bytes;
	if (block->size >= FACT_BLOCK_BYTES)
		flush_series(writer, facts, series);
}

void fact_writer_flush(struct fact_writer *writer, struct facts *facts)
{
	for (enum fact_series series = 0; series < SERIES_COUNT; series++)
		flush_series(writer, facts, series);
	store_flush(&facts->store);
}

/* In a damaged block, the zeros that store_read() adds end an unterminated varint. */
static ALWAYS_INLINE uint64_t get_varint(const uint8_t **at)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		value |= (uint64_t)(byte & 0x7f) << (shift & 63);
		if (byte < 0x80)
			return value;
	}
}

/* On entry, `fact` must hold the previous fact of the block, or zeros. */
static ALWAYS_INLINE const uint8_t *read_fact(const uint8_t *at, struct fact *fact)
{
	uint8_t present = at[2];
	fact->kind = at[0] % FACT_KIND_COUNT;
	fact->detail = at[1];
	at += 3;
	fact->end_ns = (int64_t)((uint64_t)fact->end_ns + get_varint(&at));
	fact->begin_ns = (int64_t)((uint64_t)fact->end_ns - get_varint(&at));
	fact->thread = get_varint(&at);
	fact->key = present & HAS_KEY ? get_varint(&at) : 0;
	fact->other = present & HAS_OTHER ? get_varint(&at) : 0;
	fact->name = present & HAS_NAME ? get_varint(&at) : 0;
	fact->file = present & HAS_FILE ? get_varint(&at) : 0;
	fact->stack = present & HAS_STACK ? get_varint(&at) : 0;
	fact->text = present & HAS_TEXT ? (const char *)at : NULL;
	return fact->text ? at + strlen(fact->text) + 1 : at;
}

void facts_scan(struct facts *facts, enum fact_series series, int64_t begin_ns, int64_t end_ns,
		fact_visitor *visit, void *context)
{
	vector_foreach(block, &facts->blocks) {
		if (block->series != series || block->end_ns < begin_ns || block->begin_ns > end_ns)
			continue;
		AUTO_FREE uint8_t *bytes = store_read(&facts->store, block->offset, block->size);
		struct fact fact = { 0 };
		for (const uint8_t *at = bytes; at < bytes + block->size;) {
			at = read_fact(at, &fact);
			if (fact.end_ns >= begin_ns && fact.begin_ns <= end_ns)
				visit(context, &fact);
		}
	}
}
