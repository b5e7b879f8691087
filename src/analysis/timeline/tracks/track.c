#include "analysis/timeline/tracks/track_nodes.h"

#include "base/alloc.h"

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

static int narrowest_shift(const struct subtree *tree)
{
	int shift = 63 - __builtin_clzll((tree->end_ns - tree->begin_ns) / CHILD_CELLS | 1);
	while ((tree->end_ns >> shift) - (tree->begin_ns >> shift) >= CHILD_CELLS)
		shift++;
	return shift;
}

static void add_child(const struct track *track, struct store *store, struct level *node,
		      const struct subtree *tree)
{
	AUTO_VECTOR cell_vector cells = { 0 };
	int shift = narrowest_shift(tree);
	vector_reserve(&cells, CHILD_CELLS);
	cells_add_subtree(&cells, shift, track, store, tree, 0, INT64_MAX);

	size_t cell_bytes = stored_cell_bytes(track);
	level_reserve(node, store, MAX(node->size, CHILDREN_BYTES) + cells.count * cell_bytes);
	if (!node->count) {
		node->begin_ns = tree->begin_ns;
		node->size = CHILDREN_BYTES;
		memset(node->bytes, 0, node->size);
	}
	node->end_ns = tree->end_ns;
	((struct child *)node->bytes)[node->count++] = (struct child){
		tree->begin_ns, tree->end_ns, store_append(store, tree->bytes, tree->size),
		tree->size,	shift,	      cells.count
	};
	vector_foreach(cell, &cells) {
		memcpy(node->bytes + node->size, cell, cell_bytes);
		node->size += cell_bytes;
	}
}

/* Write a full leaf or node out, and give it to the level above. */
static NOINLINE void promote(struct track *track, struct store *store, size_t height)
{
	if (height == track->nodes.count)
		vector_push(&track->nodes, (struct level){ 0 });
	struct level *parent = &track->nodes.items[height];
	struct level *full = height ? parent - 1 : &track->leaf;
	const struct subtree tree = subtree_of_level(track, height);
	add_child(track, store, parent, &tree);
	full->size = full->count = 0;
	if (height)
		level_release(full, store);
	if (parent->count == NODE_CHILDREN)
		promote(track, store, height + 1);
}

static ALWAYS_INLINE void append_in_order(struct track *track, struct store *store,
					  const struct item *item)
{
	struct level *leaf = &track->leaf;
	if (unlikely(leaf->size + ITEM_MAX_BYTES > leaf->capacity))
		level_reserve(leaf, store, leaf->size + leaf->size / 2 + 2 * ITEM_MAX_BYTES);
	int64_t since_ns = track->end_ns;
	if (unlikely(!leaf->count)) {
		leaf->begin_ns = item->begin_ns;
		since_ns = 0;
	}
	track->end_ns = item->end_ns;
	track->count++;
	leaf->size = item_encode(track, leaf->bytes + leaf->size, item, since_ns) - leaf->bytes;
	if (unlikely(++leaf->count == LEAF_ITEMS))
		promote(track, store, 0);
}

static COLD void append_cut(struct track *track, struct store *store, struct item item)
{
	int64_t begin_ns = MAX(item.begin_ns, track->end_ns);
	item_move(&item, begin_ns, track->has_lengths ? MAX(item.end_ns, begin_ns) : begin_ns);
	append_in_order(track, store, &item);
}

void track_append(struct track *track, struct store *store, const struct item *item)
{
	bool fits = item->begin_ns >= track->end_ns &&
		    (track->has_lengths ? item->end_ns >= item->begin_ns
					: item->end_ns == item->begin_ns);
	if (likely(fits))
		append_in_order(track, store, item);
	else
		append_cut(track, store, *item);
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
