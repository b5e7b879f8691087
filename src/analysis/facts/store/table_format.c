#include "analysis/facts/store/table_format.h"

#include <assert.h>
#include <endian.h>

static enum storage storage_of(enum fact_type type)
{
	static const enum storage storages[TYPE_WAKER_TID + 1] = {
		[TYPE_END] = AS_DURATION,	 [TYPE_TEXT] = AS_TEXT,
		[TYPE_BLOB] = AS_BLOB,		 [TYPE_FIELDS] = AS_PAYLOAD,
		[TYPE_NAME] = AS_NAME,		 [TYPE_KIND] = AS_KIND,
		[TYPE_LOCK_NAME] = AS_LOCK_NAME, [TYPE_STACK] = AS_STACK,
		[TYPE_PATH] = AS_STACK,		 [TYPE_HOST] = AS_THREAD,
		[TYPE_PID] = AS_THREAD,		 [TYPE_TID] = AS_THREAD,
		[TYPE_THREAD] = AS_THREAD,	 [TYPE_WAKER] = AS_WAKER,
		[TYPE_WAKER_TID] = AS_WAKER,
	};
	return storages[type];
}

/* The writer keeps the number of a fact's event just after the fact. */
struct table_layout table_layout_of(const struct fact_schema *schema)
{
	struct table_layout layout = { .fact_size = schema->size,
				       .run_count = 1,
				       .runs[EVENT_RUN].member = { schema->size,
								   sizeof(int64_t) } };
	for (size_t i = 0; i < schema->column_count; i++) {
		const struct fact_column *column = &schema->columns[i];
		size_t run = 0;
		while (run < layout.run_count &&
		       layout.runs[run].member.offset != column->member.offset)
			run++;
		assert(run < MAX_RUNS);
		layout.runs[run] = (struct run_layout){ column->member, storage_of(column->type) };
		layout.run_count = MAX(layout.run_count, run + 1);
		layout.begin_run = column->type == TYPE_BEGIN ? run : layout.begin_run;
		layout.end_run = column->type == TYPE_END ? run : layout.end_run;
	}
	return layout;
}

static ALWAYS_INLINE void put_word(uint8_t *at, uint64_t word)
{
	word = htole64(word);
	memcpy(at, &word, sizeof(word));
}

void run_pack(const int64_t *values, size_t count, struct zone zone, uint8_t *out)
{
	unsigned width = zone_width(zone), used = 0;
	if (width == 64) {
		for (size_t i = 0; i < count; i++)
			put_word(out + i * 8, (uint64_t)values[i] - (uint64_t)zone.least);
		return;
	}
	uint64_t bits = 0;
	for (size_t i = 0; width && i < count; i++) {
		bits |= ((uint64_t)values[i] - (uint64_t)zone.least) << used;
		used += width;
		put_word(out, bits);
		out += used / 8;
		bits >>= used & ~7U;
		used %= 8;
	}
	put_word(out, bits);
}

static ALWAYS_INLINE int64_t value_at(const uint8_t *run, size_t bit, uint64_t mask, int64_t least)
{
	uint64_t word;
	memcpy(&word, run + bit / 8, sizeof(word));
	return (int64_t)((uint64_t)least + (le64toh(word) >> bit % 8 & mask));
}

static uint64_t mask_of(unsigned width)
{
	return width == 64 ? UINT64_MAX : (1ULL << width) - 1;
}

void run_unpack(const uint8_t *run, struct zone zone, size_t first, size_t count, int64_t *out)
{
	unsigned width = zone_width(zone);
	uint64_t mask = mask_of(width);
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		out[i] = value_at(run, (first + i) * width, mask, zone.least);
}

void run_pick(const uint8_t *run, struct zone zone, const uint16_t *rows, size_t count,
	      int64_t *out)
{
	unsigned width = zone_width(zone);
	uint64_t mask = mask_of(width);
	for (size_t i = 0; i < count; i++)
		out[i] = value_at(run, (size_t)rows[i] * width, mask, zone.least);
}
