/*
 * How a table of facts lies in its store. The rows are in the order in which the model emitted
 * them, in blocks of some thousand. A block has a "run" for each member: the member's values as
 * differences from their least, each in as few bits as the greatest needs. So any row can be read
 * without those before it. After the runs come the block's texts, and then its payloads.
 *
 * A pointer is stored as a number, which is 0 for NULL. That of a text or a payload is its offset
 * in the block, and others are places in the table's lists of threads and of objects (objects.h).
 *
 * The index has an entry for each block, with the range of each run and of its times. The entries
 * are stored in groups, and only a like entry for each group stays in memory.
 */
#pragma once

#include "analysis/facts/schema.h"

enum {
	BLOCK_ROWS = 4096,
	GROUP_BLOCKS = 64,
	MAX_RUNS = 20,
	/* The first run has the number of the event at which each fact was emitted. */
	EVENT_RUN = 0,
	/* Thread records are stored in pages of so many. */
	PAGE_RECORDS = 256,
};

enum storage {
	AS_NUMBER,
	AS_DURATION, /* the end, less the beginning */

	/* What these point to must be copied before the model goes on. */
	AS_TEXT,
	AS_BLOB,
	AS_PAYLOAD,
	AS_THREAD,
	AS_WAKER,

	/* What these point to lasts, and is written with the index. */
	AS_NAME,
	FIRST_OBJECT_STORAGE = AS_NAME,
	AS_KIND,
	AS_LOCK_NAME,
	AS_STACK,
	STORAGE_COUNT,
};

struct run_layout {
	struct member member;
	enum storage storage;
};

struct table_layout {
	size_t fact_size, run_count;
	size_t begin_run, end_run; /* 0 if there is none; the beginning comes first */
	struct run_layout runs[MAX_RUNS];
};

struct table_layout table_layout_of(const struct fact_schema *schema);

struct zone {
	int64_t least, most;
};

struct index_entry {
	uint64_t offset; /* of the block, or of the group's entries */
	uint64_t first_row;
	uint32_t count; /* of the block's rows, or of the group's entries */
	uint32_t text_bytes, payload_bytes;
	struct zone times, zones[MAX_RUNS];
};

typedef VECTOR(struct index_entry) index_entry_vector;

/** Bits for each value. Past 56, a value could lie in nine bytes, so it gets a whole word. */
static inline unsigned zone_width(struct zone zone)
{
	uint64_t range = (uint64_t)zone.most - (uint64_t)zone.least;
	unsigned width = range ? 64 - __builtin_clzll(range) : 0;
	return width > 56 ? 64 : width;
}

/** Each run is padded to whole words. */
static inline size_t run_bytes(struct zone zone, size_t count)
{
	return ALIGN_UP(count * zone_width(zone), 64) / 8;
}

/** Writes run_bytes() of them, and may overwrite 16 more. */
void run_pack(const int64_t *values, size_t count, struct zone zone, uint8_t *out);

/** Read values from the `first` on. A word must be readable after the run. */
void run_unpack(const uint8_t *run, struct zone zone, size_t first, size_t count, int64_t *out);

/** The same for some chosen rows. */
void run_pick(const uint8_t *run, struct zone zone, const uint16_t *rows, size_t count,
	      int64_t *out);
