/*
 * One row of the timeline: items in time order that do not overlap, with summaries at every zoom.
 *
 * It is a B-tree that grows at its right edge. A leaf holds 256 items. With each child, a node
 * keeps that child's contents merged into at most 16 cells of a power of two in width, the
 * narrowest that will do. A walk for cells at least that wide takes those; otherwise the child
 * covers over 16 of the walk's cells, and is worth opening. So a walk costs a constant for each
 * cell that it gives, and is exact, since the grids nest.
 */
#pragma once

#include "analysis/facts/store.h"
#include "base/vector.h"

/* Times are from the timeline's origin, and no later than this. */
#define TRACK_TIME_LIMIT ((int64_t)1 << 60)
#define TRACK_LEVEL_LIMIT 12

/* In place of a cell's width as a power of two. */
#define UNMERGED (-1)

struct item {
	int64_t begin_ns, end_ns;
	double value;
	int64_t lag_ns; /* from its beginning to the event that tells of it */
	uint32_t label;
};

/** Items that begin close together. An item weighs its value if it has one, else its length. */
struct track_cell {
	int64_t begin_ns, end_ns;
	int64_t peak_ns; /* when the first of the heaviest begins */
	double high, low, last, total;
	uint32_t label; /* of that one */
	uint32_t count;
};

/** The newest node of a level, which is not full yet. */
struct level {
	uint8_t *bytes; /* NULL while it is empty, or in the store */
	uint32_t size, capacity, count;
	uint64_t offset; /* if it is in the store */
};

/** Zero it, and set what its items have. */
struct track {
	bool has_lengths, has_values, has_lags;
	int64_t end_ns; /* of its last item */
	uint64_t count;
	struct level leaf;
	VECTOR(struct level) nodes; /* the lowest first */
};

/** An item that begins before the last one's end is cut to begin there. */
void track_append(struct track *track, struct store *store, const struct item *given);

/** Move to the store what it has in memory. It can still be walked and added to. */
void track_spill(struct track *track, struct store *store);
void track_fini(struct track *track);

static inline struct track_cell cell_of_item(const struct track *track, const struct item *item)
{
	double weight = track->has_values ? item->value : (double)(item->end_ns - item->begin_ns);
	return (struct track_cell){ .begin_ns = item->begin_ns,
				    .end_ns = item->end_ns,
				    .peak_ns = item->begin_ns,
				    .high = weight,
				    .low = weight,
				    .last = weight,
				    .total = weight,
				    .label = item->label,
				    .count = 1 };
}

/** `later` follows `cell` in its track. */
static inline void cell_merge(struct track_cell *cell, const struct track_cell *later)
{
	if (later->high > cell->high) {
		cell->high = later->high;
		cell->peak_ns = later->peak_ns;
		cell->label = later->label;
	}
	cell->end_ns = later->end_ns;
	cell->low = MIN(cell->low, later->low);
	cell->last = later->last;
	cell->total += later->total;
	cell->count += MIN(later->count, UINT32_MAX - cell->count);
}

/** The last item that begins before the time, if there is one. */
bool track_item_before(const struct track *track, struct store *store, int64_t time_ns,
		       struct item *item);

/** Set the first group and zero the rest. The track must not change meanwhile. */
struct track_walk {
	const struct track *track;
	struct store *store;
	int64_t from_ns, to_ns; /* in which items must begin */
	int shift;

	struct item item; /* what the cell just given was made from, in an UNMERGED walk */
	size_t levels_begun;
	int depth;
	struct walk_frame {
		const uint8_t *at, *end;
		uint8_t *copy;
		int level;
		unsigned cells_left;
	} frames[TRACK_LEVEL_LIMIT];
};

#define AUTO_WALK __attribute__((cleanup(track_walk_fini)))

/** Items that share a cell of 2^shift ns may come merged, or in several parts. False at the end. */
bool track_walk_next(struct track_walk *walk, struct track_cell *cell);
void track_walk_fini(struct track_walk *walk);
