/*
 * A track holds one row of the timeline: items in time order that do not overlap. It can give them
 * merged into "cells" of any power of two in width, at a cost that follows the number of cells and
 * not the number of items. That is what makes drawing equally fast at every zoom.
 *
 * It is a B-tree that grows at its right edge, with all full nodes in the store. A leaf holds 256
 * items. For each child, a node keeps a summary: the child's items merged into at most 16 cells, as
 * narrow as that allows. A walk that wants cells at least that wide uses the summary. Otherwise the
 * child covers over 16 of the walk's cells, so opening it is worth the cost. Merging is exact,
 * because each narrower cell lies wholly inside one wider cell.
 */
#pragma once

#include "analysis/facts/store.h"
#include "base/vector.h"

/* Times are from the timeline's origin, and no later than this. */
#define TRACK_TIME_LIMIT ((int64_t)1 << 60)
#define TRACK_LEVEL_LIMIT 12

/* As a walk's `shift`, this asks for single items. */
#define UNMERGED (-1)

struct item {
	int64_t begin_ns, end_ns;
	double value;
	int64_t lag_ns; /* from its beginning to the event that recorded it */
	uint32_t label;
};

/**
 * A summary of the items that begin in one cell. An item's "weight" is its value if the track has
 * values, and otherwise its length. `high`, `low`, `last` and `total` are of the weights.
 */
struct track_cell {
	int64_t begin_ns, end_ns;
	int64_t peak_ns; /* when the heaviest item begins; the first, in a tie */
	double high, low, last, total;
	uint32_t label; /* of the heaviest item */
	uint32_t count;
};

/** The newest node of a level, which is not full yet. */
struct level {
	uint8_t *bytes; /* NULL while it is empty, or in the store */
	uint32_t size, capacity, count;
	uint64_t offset; /* if it is in the store */
};

/** A new track is zeroed, but for the flags, which say which members of an item it stores. */
struct track {
	bool has_lengths, has_values, has_lags;
	int64_t end_ns; /* of its last item */
	uint64_t count;
	struct level leaf;
	VECTOR(struct level) nodes; /* the lowest first */
};

/** An item that begins before the last one's end is cut to begin there. */
void track_append(struct track *track, struct store *store, const struct item *given);

/** Move the track's unfinished nodes to the store. It can still be walked and appended to. */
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

/** Merge `later`, which follows `cell` in its track, into `cell`. */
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

/**
 * An iterator over the items that begin in a range, in cells of 2^shift ns. Set `track`, `store`,
 * `from_ns`, `to_ns` and `shift`, and zero the rest. The track must not change during the walk.
 */
struct track_walk {
	const struct track *track;
	struct store *store;
	int64_t from_ns, to_ns;
	int shift;

	struct item item; /* in an UNMERGED walk, the item of the latest cell */
	size_t levels_begun;
	int depth;
	struct walk_frame {
		const uint8_t *at, *end;
		uint8_t *copy;
		int level;
		unsigned cells_left;
	} frames[TRACK_LEVEL_LIMIT];
};

/** Give the next cell, or false at the end. One cell may come in several parts, to be merged. */
bool track_walk_next(struct track_walk *walk, struct track_cell *cell);
void track_walk_fini(struct track_walk *walk);
