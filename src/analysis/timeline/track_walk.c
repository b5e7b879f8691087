/* Reads a track. A node that comes back damaged from the store only ends early. */
#include "analysis/timeline/track_nodes.h"

#define NODE_MAX_BYTES (16 << 10)

static struct walk_frame frame_of_stored(struct store *store, uint64_t offset, size_t size,
					 int level)
{
	size = MIN(size, NODE_MAX_BYTES);
	uint8_t *copy = store_read(store, offset, size);
	return (struct walk_frame){ .at = copy, .end = copy + size, .copy = copy, .level = level };
}

static struct walk_frame frame_of_level(const struct track *track, struct store *store, int height)
{
	const struct level *level = track_level(track, height);
	if (!level->size)
		return (struct walk_frame){ .level = height };
	if (!level->bytes)
		return frame_of_stored(store, level->offset, level->size, height);
	return (struct walk_frame){ level->bytes, level->bytes + level->size, .level = height };
}

/* Step over a child and its cells, and return it. Returns NULL after the last. */
static const struct child *next_child(struct walk_frame *frame)
{
	const struct child *child = (const void *)frame->at;
	if (frame->at == frame->end || child_bytes(child) > (size_t)(frame->end - frame->at))
		return NULL;
	frame->at += child_bytes(child);
	return child;
}

static bool search_frame(const struct track *track, struct store *store, struct walk_frame frame,
			 int64_t time_ns, struct item *found)
{
	AUTO_FREE __attribute__((unused)) uint8_t *copy = frame.copy;
	if (frame.level) {
		const struct child *last = NULL;
		for (const struct child *child;
		     (child = next_child(&frame)) && child->first_ns < time_ns;)
			last = child;
		return last && search_frame(track, store,
					    frame_of_stored(store, last->offset, last->size,
							    frame.level - 1),
					    time_ns, found);
	}
	bool is_found = false;
	for (struct item item = { 0 }; frame.at < frame.end; is_found = true) {
		item_decode(track, &frame.at, &item);
		if (item.begin_ns >= time_ns)
			break;
		*found = item;
	}
	return is_found;
}

bool track_item_before(const struct track *track, struct store *store, int64_t time_ns,
		       struct item *item)
{
	// The lower a level, the later its items.
	for (size_t height = 0; time_ns > 0 && height <= track->nodes.count; height++)
		if (search_frame(track, store, frame_of_level(track, store, height), time_ns, item))
			return true;
	return false;
}

static void enter(struct track_walk *walk, struct walk_frame frame)
{
	walk->frames[walk->depth++] = frame;
	walk->item = (struct item){ 0 };
}

static bool stop(struct track_walk *walk)
{
	track_walk_fini(walk);
	walk->levels_begun = SIZE_MAX;
	return false;
}

bool track_walk_next(struct track_walk *walk, struct track_cell *cell)
{
	const struct track *track = walk->track;
	for (;;) {
		if (unlikely(!walk->depth)) {
			if (walk->levels_begun > track->nodes.count)
				return false;
			enter(walk, frame_of_level(track, walk->store,
						   track->nodes.count - walk->levels_begun++));
		}
		struct walk_frame *frame = &walk->frames[walk->depth - 1];
		const struct child *child;
		if (!frame->level && frame->at < frame->end) {
			item_decode(track, &frame->at, &walk->item);
			if (walk->item.begin_ns >= walk->to_ns)
				return stop(walk);
			if (walk->item.begin_ns < walk->from_ns)
				continue;
			*cell = cell_of_item(track, &walk->item);
			return true;
		}
		if (frame->cells_left) {
			*cell = *((const struct track_cell *)frame->at - frame->cells_left--);
			return true;
		}
		if (!frame->level || !(child = next_child(frame))) {
			free(frame->copy);
			walk->depth--;
		} else if (child->first_ns >= walk->to_ns) {
			return stop(walk);
		} else if (child->first_ns >= walk->from_ns && child->last_ns < walk->to_ns &&
			   child->shift <= walk->shift) {
			frame->cells_left = child->cell_count;
		} else if (child->last_ns >= walk->from_ns) {
			enter(walk, frame_of_stored(walk->store, child->offset, child->size,
						    frame->level - 1));
		}
	}
}

void track_walk_fini(struct track_walk *walk)
{
	while (walk->depth)
		free(walk->frames[--walk->depth].copy);
}
