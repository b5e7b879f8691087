/* Finds single items in a track. */
#include "analysis/timeline/tracks/track_nodes.h"

struct walk_frame subtree_open(const struct subtree *tree, struct store *store, bool wants_cells)
{
	size_t size = subtree_bytes(tree, wants_cells);
	if (tree->bytes)
		return (struct walk_frame){ tree->bytes, tree->bytes + size,
					    .height = tree->height };
	uint8_t *copy = store_read(store, tree->offset, size);
	return (struct walk_frame){ copy, copy + size, copy, tree->height };
}

static bool search_subtree(const struct track *track, struct store *store,
			   const struct subtree *tree, int64_t time_ns, struct item *found)
{
	if (!tree->size || tree->begin_ns >= time_ns)
		return false;
	struct walk_frame frame = subtree_open(tree, store, false);
	bool is_found = false;
	for (size_t i = frame.height ? NODE_CHILDREN : 0; !is_found && i-- > 0;) {
		const struct subtree child =
			subtree_of_child((const struct child *)frame.at + i, frame.height);
		is_found = search_subtree(track, store, &child, time_ns, found);
	}
	for (struct item item = { 0 }; !frame.height && frame.at < frame.end; is_found = true) {
		item_decode(track->has_lengths, track->has_values, &frame.at, &item);
		if (item.begin_ns >= time_ns)
			break;
		*found = item;
	}
	free(frame.copy);
	return is_found;
}

bool track_item_before(const struct track *track, struct store *store, int64_t time_ns,
		       struct item *item)
{
	for (size_t height = 0; height <= track->nodes.count; height++) {
		const struct subtree tree = subtree_of_level(track, height);
		if (search_subtree(track, store, &tree, time_ns, item))
			return true;
	}
	return false;
}

static void enter(struct track_walk *walk, struct subtree tree)
{
	if (!subtree_touches(&tree, walk->from_ns, walk->to_ns))
		return;
	walk->frames[walk->depth++] = subtree_open(&tree, walk->store, false);
	walk->item.end_ns = 0;
}

/* Step to the leaf's next item that is not over before the range. */
static bool step_in_leaf(struct track_walk *walk, struct walk_frame *leaf)
{
	const struct track *track = walk->track;
	struct item item = { .end_ns = walk->item.end_ns };
	for (const uint8_t *at = leaf->at; at < leaf->end;) {
		item_decode(track->has_lengths, track->has_values, &at, &item);
		if (item.end_ns >= walk->from_ns) {
			leaf->at = at;
			walk->item = item;
			return true;
		}
	}
	return false;
}

const struct item *track_walk_next(struct track_walk *walk)
{
	const struct track *track = walk->track;
	while (walk->depth || walk->levels_begun <= track->nodes.count) {
		if (!walk->depth) {
			enter(walk,
			      subtree_of_level(track, track->nodes.count - walk->levels_begun++));
			continue;
		}
		struct walk_frame *frame = &walk->frames[walk->depth - 1];
		if (!frame->height && step_in_leaf(walk, frame) &&
		    walk->item.begin_ns < walk->to_ns)
			return &walk->item;
		if (frame->height && frame->at < frame->end) {
			const struct child *child = (const void *)frame->at;
			frame->at += sizeof(*child);
			enter(walk, subtree_of_child(child, frame->height));
		} else {
			free(frame->copy);
			walk->depth--;
		}
	}
	return NULL;
}

void track_walk_fini(struct track_walk *walk)
{
	while (walk->depth)
		free(walk->frames[--walk->depth].copy);
}
