#include "analysis/timeline/flame.h"

#include <math.h>

/* The items of a row that touch the range, cut to it. */
struct row_reader {
	struct track_walk walk;
	const struct item *open;
	struct item item;
	bool has_item;
};

/* The span that encloses the items being added: its node, and its times. */
struct parent_span {
	uint32_t node;
	int64_t begin_ns, end_ns;
};

void flame_fini(struct flame *flame)
{
	vector_fini(&flame->nodes);
	id_map_fini(&flame->children);
	id_map_fini(&flame->amounts);
}

bool lane_has_flame(const struct lane *lane)
{
	return lane->info.kind == LANE_SPANS || lane->info.kind == LANE_FUNCTIONS ||
	       lane->info.has_stacks;
}

bool lane_flame_is_timed(const struct lane *lane)
{
	return lane->info.display == DISPLAY_SLICES;
}

static void reader_step(struct row_reader *reader, const struct flame *flame)
{
	const struct item *item;
	do
		item = track_walk_next(&reader->walk) ?: TAKE(reader->open);
	while (item && item->begin_ns < flame->from_ns && item->end_ns <= flame->from_ns);
	reader->has_item = item;
	if (!item)
		return;
	reader->item = *item;
	reader->item.begin_ns = MAX(item->begin_ns, flame->from_ns);
	reader->item.end_ns = MIN(item->end_ns, flame->to_ns);
}

static void reader_start(struct row_reader *reader, const struct flame *flame,
			 struct timeline *timeline, const struct row *row)
{
	const struct item *open = row_open_item(timeline, row);
	*reader =
		(struct row_reader){ .walk = { &row->track, &timeline->store, flame->from_ns,
					       .to_ns = flame->to_ns },
				     .open = open && open->begin_ns < flame->to_ns ? open : NULL };
	reader_step(reader, flame);
}

/* Returns the child's node, or `parent` itself if the tree is full. */
static uint32_t add_to_child(struct flame *flame, uint32_t parent, uint32_t name, uint32_t frame,
			     uint64_t amount)
{
	uint64_t key = (uint64_t)parent << 32 | name;
	uintptr_t index = (uintptr_t)id_map_get(&flame->children, key);
	if (!index) {
		flame->is_pruned |= flame->nodes.count == FLAME_NODE_LIMIT;
		if (flame->is_pruned)
			return parent;
		index = flame->nodes.count;
		vector_push(&flame->nodes, (struct flame_node){ parent, name, .frame = frame });
		id_map_put(&flame->children, key, (void *)index);
	}
	flame->nodes.items[index].total += amount;
	return index;
}

/*
 * Add a row's items that begin before `until_ns`, each followed by the deeper rows' items inside
 * it. An item that is not inside `around` goes under the root. As in `report spans`, a span whose
 * end is in doubt has no time, so the spans inside it take its place.
 */
static void add_nested(struct flame *flame, const struct dict *dict, struct row_reader *reader,
		       size_t rows_left, struct parent_span around, int64_t until_ns)
{
	for (; reader->has_item && reader->item.begin_ns < until_ns; reader_step(reader, flame)) {
		struct item item = reader->item;
		const struct label *label = dict_label(dict, item.label);
		struct parent_span own = around;
		if (label->doubt == DOUBT_NONE) {
			bool is_inside =
				item.begin_ns >= around.begin_ns && item.end_ns <= around.end_ns;
			uint32_t parent = is_inside ? around.node : 0;
			uint64_t length_ns = item.end_ns - item.begin_ns;
			flame->nodes.items[0].total += parent ? 0 : length_ns;
			own = (struct parent_span){ add_to_child(flame, parent, label->name, 0,
								 length_ns),
						    item.begin_ns, item.end_ns };
		}
		flame->has_untimed |= label->doubt != DOUBT_NONE;
		if (rows_left > 1)
			add_nested(flame, dict, reader + 1, rows_left - 1, own, item.end_ns);
	}
}

static void add_stack(struct flame *flame, const struct timeline *timeline, uint32_t number,
		      uint64_t amount)
{
	const struct dict *dict = &timeline->dict;
	const struct label *label = dict_label(dict, number);
	AUTO_VECTOR frame_number_vector frames = { 0 };
	timeline_stack_frames(timeline, label->stack_id, &frames);
	flame->nodes.items[0].total += amount;
	if (!frames.count)
		add_to_child(flame, 0, label->name, 0, amount);
	for (uint32_t i = frames.count, node = 0, parent = UINT32_MAX; i-- > 0 && node != parent;) {
		parent = node;
		node = add_to_child(flame, parent, dict_frame(dict, frames.items[i])->function,
				    frames.items[i], amount);
	}
}

static uint64_t amount_of(struct flame *flame, const struct lane *lane, const struct item *item)
{
	if (lane_flame_is_timed(lane))
		return item->end_ns - item->begin_ns;
	if (!flame->is_of_profilers)
		return 1;
	uint64_t period_ns = (uint64_t)fmin(fabs(item->value), (double)TRACK_TIME_LIMIT);
	if (!period_ns || (item->value < 0 && !flame->keeps_replaced_samples))
		return 0;
	flame->has_mixed_periods |= flame->period_ns && flame->period_ns != period_ns;
	return flame->period_ns = period_ns;
}

/* Summed by stack first, since there are far fewer stacks than samples. */
static void count_stacks(struct flame *flame, struct row_reader *reader, const struct lane *lane)
{
	for (const struct item *item = &reader->item; reader->has_item; reader_step(reader, flame))
		id_map_put(&flame->amounts, item->label,
			   (void *)((uintptr_t)id_map_get(&flame->amounts, item->label) +
				    amount_of(flame, lane, item)));
}

static void add_root(struct flame *flame)
{
	if (!flame->nodes.count)
		vector_push(&flame->nodes, (struct flame_node){ 0 });
}

void flame_add_lane(struct flame *flame, struct timeline *timeline, const struct lane *lane)
{
	size_t count = lane->rows.count;
	AUTO_FREE struct row_reader *readers = xcalloc(count, sizeof(*readers));
	add_root(flame);
	for (size_t i = 0; i < count; i++)
		reader_start(&readers[i], flame, timeline, &lane->rows.items[i]);
	for (size_t i = 0; i < count; i++) {
		if (lane->info.has_stacks)
			count_stacks(flame, &readers[i], lane);
		else
			add_nested(flame, &timeline->dict, &readers[i], count - i,
				   (struct parent_span){ 0, 0, INT64_MAX }, INT64_MAX);
	}
}

static int compare_totals(const void *left, const void *right)
{
	return DESCENDING(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The total that a node must exceed to be among the largest `limit`. */
static uint64_t find_threshold(const struct flame *flame, size_t limit)
{
	AUTO_VECTOR VECTOR(uint64_t) totals = { 0 };
	vector_foreach(node, &flame->nodes)
		vector_push(&totals, node->total);
	vector_sort(&totals, compare_totals);
	return totals.count > limit ? totals.items[limit] : 0;
}

void flame_finish(struct flame *flame, const struct timeline *timeline, size_t node_limit)
{
	add_root(flame);
	id_map_foreach(slot, &flame->amounts)
		add_stack(flame, timeline, slot->id,
			  (uintptr_t)slot->value /
				  (flame->has_mixed_periods ? 1 : MAX(flame->period_ns, 1)));

	// No child is larger than its parent, so those that stay still have theirs.
	uint64_t threshold = find_threshold(flame, node_limit);
	AUTO_FREE uint32_t *moved_to = xcalloc(flame->nodes.count, sizeof(*moved_to));
	struct flame_node *nodes = flame->nodes.items;
	size_t kept = 1;
	nodes[0].self = nodes[0].total;
	for (size_t i = 1; i < flame->nodes.count; i++) {
		struct flame_node node = nodes[i];
		if (node.total <= threshold)
			continue;
		node.parent = moved_to[node.parent];
		node.self = node.total;
		nodes[node.parent].self -= MIN(node.total, nodes[node.parent].self);
		moved_to[i] = kept;
		nodes[kept++] = node;
	}
	flame->nodes.count = kept;
	flame->is_pruned |= threshold > 0;
}
