/* Merges a track's items into cells, for a view and for the summaries in its own nodes. */
#include "analysis/timeline/tracks/track_nodes.h"

struct merge {
	cell_vector *cells;
	int shift;
	int64_t from_ns, to_ns;
};

static ALWAYS_INLINE void add_cell(cell_vector *cells, int shift, const struct track_cell *later)
{
	if (!cells->count || (cells->items[cells->count - 1].begin_ns ^ later->begin_ns) >> shift) {
		vector_push(cells, *later);
		return;
	}
	struct track_cell *cell = &cells->items[cells->count - 1];
	cell->label = later->high > cell->high ? later->label : cell->label;
	cell->high = MAX(later->high, cell->high);
	cell->end_ns = later->end_ns;
	cell->total += later->total;
	cell->count += MIN(later->count, UINT32_MAX - cell->count);
	cell->low = MIN(cell->low, later->low);
	cell->last = later->last;
}

static ALWAYS_INLINE void add_item(cell_vector *cells, int shift, const struct item *item,
				   double weight)
{
	add_cell(cells, shift,
		 &(struct track_cell){ item->begin_ns, item->end_ns, weight, weight, item->label, 1,
				       weight, weight });
}

void cells_add_item(cell_vector *cells, int shift, const struct track *track,
		    const struct item *item)
{
	add_item(cells, shift, item, item_weight(track, item));
}

static void add_values(struct merge merge, bool has_lengths, const uint8_t *at, const uint8_t *end)
{
	for (struct item item = { 0 }; at < end;) {
		item_decode(has_lengths, true, &at, &item);
		if (item.begin_ns >= merge.to_ns)
			break;
		if (item.begin_ns >= merge.from_ns)
			add_item(merge.cells, merge.shift, &item, item.value);
	}
}

/*
 * Most of a view's time goes here. So a cell is summed in whole numbers, which stay in registers
 * and need no branch to find the longest item.
 */
static ALWAYS_INLINE void add_lengths(struct merge merge, bool has_lengths, const uint8_t *at,
				      const uint8_t *end)
{
	struct item item = { 0 };
	bool has_item;
	do {
		if ((has_item = at < end))
			item_decode(has_lengths, false, &at, &item);
	} while (has_item && item.begin_ns < merge.from_ns);

	while (has_item && item.begin_ns < merge.to_ns) {
		int64_t begin_ns = item.begin_ns, end_ns;
		int64_t last_ns =
			MIN(begin_ns | (int64_t)((1ULL << merge.shift) - 1), merge.to_ns - 1);
		uint64_t longest_ns = 0, total_ns = 0;
		uint32_t label = item.label, count = 0;
		do {
			uint64_t length_ns = (uint64_t)item.end_ns - item.begin_ns;
			label ^= (label ^ item.label) & -(uint32_t)(length_ns > longest_ns);
			longest_ns = MAX(length_ns, longest_ns);
			total_ns += length_ns;
			end_ns = item.end_ns;
			count++;
			if ((has_item = at < end))
				item_decode(has_lengths, false, &at, &item);
		} while (has_item && item.begin_ns <= last_ns);
		add_cell(merge.cells, merge.shift,
			 &(struct track_cell){ begin_ns, end_ns, (double)(int64_t)longest_ns,
					       (double)(int64_t)total_ns, label, .count = count });
	}
}

static void add_summary(struct merge merge, const struct track *track, const uint8_t *at,
			const uint8_t *end)
{
	for (struct track_cell cell = { 0 }; at < end; at += stored_cell_bytes(track)) {
		if (track->has_values)
			memcpy(&cell, at, sizeof(cell));
		else
			memcpy(&cell, at, offsetof(struct track_cell, low));
		add_cell(merge.cells, merge.shift, &cell);
	}
}

static void add_children(struct merge merge, const struct track *track, struct store *store,
			 struct walk_frame node)
{
	const uint8_t *summary = node.at + CHILDREN_BYTES;
	for (size_t i = 0; i < NODE_CHILDREN; i++) {
		const struct child *child = (const struct child *)node.at + i;
		const struct subtree tree = subtree_of_child(child, node.height);
		size_t size = child->cell_count * stored_cell_bytes(track);
		if (size > (size_t)(node.end - summary))
			return;
		if (summary_will_do(child, merge.shift, merge.from_ns, merge.to_ns))
			add_summary(merge, track, summary, summary + size);
		else
			cells_add_subtree(merge.cells, merge.shift, track, store, &tree,
					  merge.from_ns, merge.to_ns);
		summary += size;
	}
}

void cells_add_subtree(cell_vector *cells, int shift, const struct track *track,
		       struct store *store, const struct subtree *tree, int64_t from_ns,
		       int64_t to_ns)
{
	if (!subtree_touches(tree, from_ns, to_ns))
		return;
	const struct merge merge = { cells, shift, from_ns, to_ns };
	const struct walk_frame frame = subtree_open(tree, store, true);
	if (tree->height)
		add_children(merge, track, store, frame);
	else if (track->has_values)
		add_values(merge, track->has_lengths, frame.at, frame.end);
	else if (track->has_lengths)
		add_lengths(merge, true, frame.at, frame.end);
	else
		add_lengths(merge, false, frame.at, frame.end);
	free(frame.copy);
}

void cells_add_track(cell_vector *cells, int shift, const struct track *track, struct store *store,
		     int64_t from_ns, int64_t to_ns)
{
	for (size_t height = track->nodes.count + 1; height-- > 0;) {
		const struct subtree tree = subtree_of_level(track, height);
		cells_add_subtree(cells, shift, track, store, &tree, from_ns, to_ns);
	}
}
