#include "analysis/timeline/track_nodes.h"

#include "base/alloc.h"

/* A full leaf or node, as its parent keeps it. */
struct summary {
	struct child child;
	struct track_cell cells[CHILD_CELLS];
};

/*
 * For each bit, how many pairs of neighbouring times first differ there. Such a pair falls in two
 * cells exactly when cells are narrower than that bit, so this counts the cells at every width
 * without merging any.
 */
struct split_counts {
	uint16_t at_bit[65];
};

static void count_split(struct split_counts *splits, int64_t earlier_ns, int64_t later_ns)
{
	uint64_t difference = earlier_ns ^ later_ns;
	splits->at_bit[difference ? 64 - __builtin_clzll(difference) : 0]++;
}

static unsigned narrowest_shift(const struct split_counts *splits, unsigned least)
{
	unsigned shift = 63;
	for (unsigned cells = 1; shift > least && cells + splits->at_bit[shift] <= CHILD_CELLS;)
		cells += splits->at_bit[shift--];
	return shift;
}

static ALWAYS_INLINE void summary_add(struct summary *summary, const struct track_cell *cell)
{
	struct child *child = &summary->child;
	if (child->cell_count && !((child->last_ns ^ cell->begin_ns) >> child->shift))
		cell_merge(&summary->cells[child->cell_count - 1], cell);
	else if (child->cell_count < CHILD_CELLS)
		summary->cells[child->cell_count++] = *cell;
	child->last_ns = cell->begin_ns;
}

static void summarize_leaf(const struct track *track, struct summary *summary)
{
	struct item items[LEAF_ITEMS], item = { 0 };
	struct split_counts splits = { 0 };
	const uint8_t *at = track->leaf.bytes;
	for (size_t i = 0; i < LEAF_ITEMS; i++) {
		item_decode(track, &at, &item);
		items[i] = item;
		count_split(&splits, items[i - (i > 0)].begin_ns, item.begin_ns);
	}
	summary->child = (struct child){ .first_ns = items[0].begin_ns,
					 .shift = narrowest_shift(&splits, 0) };
	for (size_t i = 0; i < LEAF_ITEMS; i++) {
		struct track_cell cell = cell_of_item(track, &items[i]);
		summary_add(summary, &cell);
	}
}

static void summarize_node(const struct level *node, struct summary *summary)
{
	const struct track_cell *cells[NODE_CHILDREN * CHILD_CELLS];
	const struct child *child = (const void *)node->bytes;
	struct split_counts splits = { 0 };
	size_t count = 0;
	unsigned least = 0;
	int64_t first_ns = child->first_ns, last_ns = 0;
	for (size_t i = 0; i < NODE_CHILDREN; i++) {
		const struct track_cell *cell = (const void *)(child + 1);
		for (size_t j = 0; j < child->cell_count; j++, count++) {
			cells[count] = cell++;
			count_split(&splits, cells[count - (count > 0)]->begin_ns,
				    cells[count]->begin_ns);
		}
		least = MAX(least, child->shift);
		last_ns = child->last_ns;
		child = (const void *)cell;
	}
	summary->child =
		(struct child){ .first_ns = first_ns, .shift = narrowest_shift(&splits, least) };
	for (size_t i = 0; i < count; i++)
		summary_add(summary, cells[i]);
	summary->child.last_ns = last_ns;
}

static void level_release(struct level *level, struct store *store)
{
	store->held_bytes -= level->capacity;
	level->capacity = 0;
	free(TAKE(level->bytes));
}

static COLD void level_reserve(struct level *level, struct store *store, size_t capacity)
{
	if (!level->bytes && level->size)
		level->bytes = store_read(store, level->offset, level->size);
	level->bytes = xreallocarray(level->bytes, capacity, 1);
	store->held_bytes += capacity - level->capacity;
	level->capacity = capacity;
}

/* Write a full leaf or node out, and give it to the level above. */
static NOINLINE void promote(struct track *track, struct store *store, size_t height)
{
	struct level *full = height ? &track->nodes.items[height - 1] : &track->leaf;
	struct summary summary;
	if (height)
		summarize_node(full, &summary);
	else
		summarize_leaf(track, &summary);
	summary.child.offset = store_append(store, full->bytes, full->size);
	summary.child.size = full->size;
	full->size = full->count = 0;
	if (height)
		level_release(full, store);

	if (height == track->nodes.count)
		vector_push(&track->nodes, (struct level){ 0 });
	struct level *parent = &track->nodes.items[height];
	size_t size = child_bytes(&summary.child);
	level_reserve(parent, store, parent->size + size);
	memcpy(parent->bytes + parent->size, &summary, size);
	parent->size += size;
	if (++parent->count == NODE_CHILDREN)
		promote(track, store, height + 1);
}

void track_append(struct track *track, struct store *store, const struct item *given)
{
	struct item item = *given;
	struct level *leaf = &track->leaf;
	if (unlikely(leaf->size + ITEM_MAX_BYTES > leaf->capacity))
		level_reserve(leaf, store, leaf->size + leaf->size / 2 + 2 * ITEM_MAX_BYTES);
	if (unlikely(item.begin_ns < track->end_ns)) {
		item.lag_ns -= track->end_ns - item.begin_ns;
		item.begin_ns = track->end_ns;
	}
	item.end_ns = track->has_lengths ? MAX(item.end_ns, item.begin_ns) : item.begin_ns;
	uint8_t *end = item_encode(track, leaf->bytes + leaf->size, &item,
				   leaf->count ? track->end_ns : 0);
	leaf->size = end - leaf->bytes;
	track->end_ns = item.end_ns;
	track->count++;
	if (unlikely(++leaf->count == LEAF_ITEMS))
		promote(track, store, 0);
}

static void level_spill(struct level *level, struct store *store)
{
	if (level->bytes)
		level->offset = store_append(store, level->bytes, level->size);
	level_release(level, store);
}

void track_spill(struct track *track, struct store *store)
{
	level_spill(&track->leaf, store);
	vector_foreach(node, &track->nodes)
		level_spill(node, store);
}

void track_fini(struct track *track)
{
	free(track->leaf.bytes);
	vector_foreach(node, &track->nodes)
		free(node->bytes);
	vector_fini(&track->nodes);
}
