#include "model/timeline/flame.h"

/* The items of a row that touch the range, cut to it. */
struct row_reader {
	struct track_walk walk;
	const struct item *open;
	struct item item;
	bool has_item;
};

void flame_fini(struct flame *flame)
{
	vector_fini(&flame->nodes);
	id_map_fini(&flame->children);
}

bool lane_has_flame(const struct lane *lane)
{
	return lane->is.kind == LANE_SPANS || lane->is.kind == LANE_FUNCTIONS ||
	       lane->is.has_stacks;
}

bool lane_flame_is_timed(const struct lane *lane)
{
	return lane->is.display == DISPLAY_SLICES;
}

static void reader_step(struct row_reader *reader, const struct flame *flame)
{
	struct cell cell;
	reader->has_item = true;
	if (track_walk_next(&reader->walk, &cell))
		reader->item = reader->walk.item;
	else if (reader->open)
		reader->item = *TAKE(reader->open);
	else
		reader->has_item = false;
	reader->item.begin_ns = MAX(reader->item.begin_ns, flame->from_ns);
	reader->item.end_ns = MIN(reader->item.end_ns, flame->to_ns);
}

static void reader_start(struct row_reader *reader, const struct flame *flame,
			 struct timeline *timeline, const struct row *row)
{
	const struct item *open = row_open_item(timeline, row);
	bool is_open_in_range =
		open && open->begin_ns < flame->to_ns && open->end_ns > flame->from_ns;
	*reader = (struct row_reader){ .walk = { &row->track, &timeline->store, flame->from_ns,
						 flame->to_ns, .shift = UNMERGED },
				       .open = is_open_in_range ? open : NULL };
	struct item before;
	if (track_item_before(&row->track, &timeline->store, flame->from_ns, &before) &&
	    before.end_ns > flame->from_ns)
		reader->walk.from_ns = before.begin_ns;
	do
		reader_step(reader, flame);
	while (reader->has_item && reader->item.end_ns < flame->from_ns);
}

/* Gives `parent` itself if there is no room. */
static uint32_t add_to_child(struct flame *flame, uint32_t parent, uint32_t name, uint32_t frame,
			     uint64_t amount)
{
	uint64_t key = (uint64_t)parent << 32 | name;
	uintptr_t index = (uintptr_t)id_map_get(&flame->children, key);
	if (!index) {
		flame->is_full |= flame->nodes.count == FLAME_NODE_LIMIT;
		if (flame->is_full)
			return parent;
		index = flame->nodes.count;
		vector_push(&flame->nodes, (struct flame_node){ parent, name, frame, 0 });
		id_map_put(&flame->children, key, (void *)index);
	}
	flame->nodes.items[index].total += amount;
	return index;
}

/* Take a row's items up to the end of `around`. One with no span around it goes under the root. */
static void add_nested(struct flame *flame, const struct names *names, struct row_reader *reader,
		       size_t rows_left, uint32_t around, int64_t begin_ns, int64_t end_ns)
{
	for (; reader->has_item && reader->item.begin_ns < end_ns; reader_step(reader, flame)) {
		struct item item = reader->item;
		uint32_t parent = item.begin_ns >= begin_ns && item.end_ns <= end_ns ? around : 0;
		uint64_t length_ns = item.end_ns - item.begin_ns;
		flame->nodes.items[0].total += parent ? 0 : length_ns;
		uint32_t node = add_to_child(flame, parent, names_label(names, item.label)->name, 0,
					     length_ns);
		if (rows_left > 1)
			add_nested(flame, names, reader + 1, rows_left - 1, node, item.begin_ns,
				   item.end_ns);
	}
}

static void add_stack(struct flame *flame, const struct names *names, uint32_t label,
		      uint64_t amount)
{
	const struct named_stack *stack = names_stack(names, names_label(names, label)->stack);
	uint32_t node = 0;
	flame->nodes.items[0].total += amount;
	for (uint32_t i = stack->frame_count, parent = UINT32_MAX; i-- > 0 && node != parent;) {
		parent = node;
		node = add_to_child(flame, parent, names_frame(names, stack->frames[i])->function,
				    stack->frames[i], amount);
	}
}

/* Summed by stack first, since there are far fewer stacks than samples. */
static void add_stacks(struct flame *flame, const struct names *names, struct row_reader *reader,
		       bool is_timed)
{
	__attribute__((cleanup(id_map_fini))) struct id_map amounts = { 0 };
	for (const struct item *item = &reader->item; reader->has_item; reader_step(reader, flame))
		id_map_put(&amounts, item->label,
			   (void *)((uintptr_t)id_map_get(&amounts, item->label) +
				    (is_timed ? item->end_ns - item->begin_ns : 1)));
	id_map_foreach(slot, &amounts)
		add_stack(flame, names, slot->id, (uintptr_t)slot->value);
}

void flame_add_lane(struct flame *flame, struct timeline *timeline, const struct lane *lane)
{
	size_t count = lane->rows.count;
	AUTO_FREE struct row_reader *readers = xcalloc(count, sizeof(*readers));
	if (!flame->nodes.count)
		vector_push(&flame->nodes, (struct flame_node){ 0 });
	for (size_t i = 0; i < count; i++)
		reader_start(&readers[i], flame, timeline, &lane->rows.items[i]);
	for (size_t i = 0; i < count; i++) {
		if (lane->is.has_stacks)
			add_stacks(flame, &timeline->names, &readers[i], lane_flame_is_timed(lane));
		else
			add_nested(flame, &timeline->names, &readers[i], count - i, 0, 0,
				   INT64_MAX);
	}
}
