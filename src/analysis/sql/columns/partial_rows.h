/* One worker's share of a summary, which is a hash table of partial rows. Private to summary.c. */
#pragma once

#include "analysis/sql/columns/summary.h"
#include "analysis/sql/ranking.h"

/** Of a real, the extremes are keys that sort like it. */
struct tally {
	int64_t null_count, least, most;
	union {
		uint64_t sum;
		double real_sum;
	};
	uint64_t last_extent; /* from 1 */
};

/** The keys are followed by a tally for each measure. */
struct partial_row {
	uint64_t first_row;
	int64_t count;
	uint64_t null_keys; /* a bit for each; such a key is 0 */
	int64_t keys[];
};

struct linked_extent {
	struct key_extent keys;
	uint64_t previous;
};

struct measure_state {
	unsigned __int128 magnitude; /* no sum of some of its values is further from 0 */
	/* The values that are not spilled yet, and the number of each one's partial row. */
	VECTOR(uint64_t) keys;
	VECTOR(uint32_t) owners;
};

struct partial_rows {
	const struct summary_request *request;
	pthread_mutex_t *spill_lock;
	size_t row_size, count;
	struct text bytes;
	uint32_t *slots; /* the offsets of rows, plus 1 */
	unsigned slot_bits;
	struct arena *arena;
	struct map texts;
	struct measure_state *measures;
	VECTOR(struct linked_extent) extents;
	VECTOR(uint64_t) sorted_keys;
	struct error *error;
	uint32_t offsets[BLOCK_ROWS]; /* of the partial row of each chosen row */
};

NEVER_NULL struct partial_rows *partial_rows_new(const struct summary_request *request,
						 pthread_mutex_t *spill_lock);
void partial_rows_free(struct partial_rows *rows);

/** Add the reader's chosen rows. */
void partial_rows_add(struct partial_rows *rows, struct block_reader *reader);

/** Spill the last values, and free what only adding needs. */
void partial_rows_finish(struct partial_rows *rows);

size_t partial_rows_bytes(const struct partial_rows *rows);

static inline struct partial_row *partial_row_at(const struct partial_rows *rows, size_t index)
{
	return (struct partial_row *)(rows->bytes.bytes + index * rows->row_size);
}

static inline struct tally *tally_of(const struct partial_rows *rows, struct partial_row *row,
				     size_t measure)
{
	return (struct tally *)(row->keys + rows->request->keys.count) + measure;
}
