/*
 * A track holds one row of the timeline: items in time order that do not overlap. It can give them
 * merged into "cells" of any power of two in width, at a cost that follows the number of cells and
 * not the number of items. That is what makes drawing equally fast at every zoom.
 *
 * It is a B-tree that grows at its right edge, with all full nodes in the store. A leaf holds 256
 * items. For each child, a node keeps a summary: the child's items merged into the narrowest cells
 * of which 16 cover it. A view that wants cells at least that wide uses the summary. Otherwise the
 * child covers over 16 of the view's cells, so opening it is worth the cost. Merging is exact,
 * because each narrower cell lies wholly inside one wider cell.
 */
#pragma once

#include "analysis/facts/store/store.h"
#include "base/vector.h"

/* Times are from the timeline's origin, and no later than this. */
#define TRACK_TIME_LIMIT ((int64_t)1 << 60)
#define TRACK_LEVEL_LIMIT 12

/**
 * The event behind one end of an item. Nearly always it is the first event at that very time. This
 * is then all zeros, and takes no room in a track.
 */
struct item_event {
	int64_t lag_ns; /* from that end to the event */
	uint32_t ties;	/* as the model counts them, so it may be NO_EVENT */
};

struct item {
	int64_t begin_ns, end_ns; /* equal, in a track with no lengths */
	double value;
	uint32_t label;
	struct item_event first, last;
};

static inline bool item_has_usual_events(const struct item *item)
{
	return !(item->first.lag_ns | item->last.lag_ns | item->first.ties | item->last.ties);
}

/** Give an item other times. Its events stay where they are. */
static inline void item_move(struct item *item, int64_t begin_ns, int64_t end_ns)
{
	item->first.lag_ns += item->begin_ns - begin_ns;
	item->last.lag_ns += item->end_ns - end_ns;
	item->begin_ns = begin_ns;
	item->end_ns = end_ns;
}

/**
 * A summary of the items that begin in one cell. An item's "weight" is its value if the track has
 * values, and otherwise its length. `high`, `total`, `low` and `last` are of the weights.
 */
struct track_cell {
	int64_t begin_ns, end_ns;
	double high, total;
	uint32_t label; /* of the heaviest item; the first, in a tie */
	uint32_t count;
	double low, last; /* valid only if the track has values */
};

typedef VECTOR(struct track_cell) cell_vector;

/** The newest node of a level, which is not full yet. */
struct level {
	uint8_t *bytes; /* NULL while it is empty, or in the store */
	uint32_t size, capacity, count;
	int64_t begin_ns, end_ns; /* of all the items below it; the leaf's end is the track's */
	uint64_t offset;	  /* if it is in the store */
};

/** A new track is zeroed, but for the flags, which say which members of an item it stores. */
struct track {
	bool has_lengths, has_values;
	int64_t end_ns; /* of its last item */
	uint64_t count;
	struct level leaf;
	VECTOR(struct level) nodes; /* the lowest first */
};

/** An item that begins before the last one's end is cut to begin there. */
void track_append(struct track *track, struct store *store, const struct item *item);

/** Move the track's unfinished nodes to the store. It can still be read and appended to. */
void track_spill(struct track *track, struct store *store);
void track_fini(struct track *track);

static inline double item_weight(const struct track *track, const struct item *item)
{
	return track->has_values ? item->value : (double)(item->end_ns - item->begin_ns);
}

/** Add an item to cells of 2^shift ns, which hold only earlier items. */
void cells_add_item(cell_vector *cells, int shift, const struct track *track,
		    const struct item *item);

/** Likewise, add all the track's items that begin in a range. */
void cells_add_track(cell_vector *cells, int shift, const struct track *track, struct store *store,
		     int64_t from_ns, int64_t to_ns);

/** The last item that begins before the time, if there is one. */
bool track_item_before(const struct track *track, struct store *store, int64_t time_ns,
		       struct item *item);

/**
 * An iterator over the items that end at or after `from_ns`, and begin before `to_ns`. Set those,
 * `track` and `store`, and zero the rest. The track must not change during the walk.
 */
struct track_walk {
	const struct track *track;
	struct store *store;
	int64_t from_ns, to_ns;

	struct item item; /* the latest */
	size_t levels_begun;
	int depth;
	/* What is left to read of a leaf's items, or of a node's children. */
	struct walk_frame {
		const uint8_t *at, *end;
		uint8_t *copy;
		size_t height;
	} frames[TRACK_LEVEL_LIMIT];
};

/** Give the next item, or NULL at the end. */
const struct item *track_walk_next(struct track_walk *walk);
void track_walk_fini(struct track_walk *walk);
