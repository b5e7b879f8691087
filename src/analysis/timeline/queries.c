/* The functions of timeline.h that look things up in a timeline. */
#include "analysis/timeline/timeline.h"

#include <string.h>

const struct lane *timeline_lane(const struct timeline *timeline, uint64_t id)
{
	return id && id <= timeline->lanes.count ? timeline->lanes.items[id - 1] : NULL;
}

const struct timeline_thread *lane_thread(const struct timeline *timeline, const struct lane *lane)
{
	uint32_t number = lane->info.thread;
	return number && number <= timeline->threads.count ? &timeline->threads.items[number - 1]
							   : NULL;
}

void timeline_stack_frames(const struct timeline *timeline, uint64_t id,
			   frame_number_vector *frames)
{
	frames->count = 0;
	for (uint32_t number = (uintptr_t)id_map_get(&timeline->stacks, id); number;) {
		const struct stored_stack *stack = dict_stack(&timeline->dict, number);
		vector_push(frames, stack->frame);
		number = stack->caller;
	}
}

bool timeline_has_source_file(const struct timeline *timeline, const char *file)
{
	const struct dict *dict = &timeline->dict;
	id_map_foreach(slot, &timeline->stacks) {
		uint32_t frame = dict_stack(dict, (uintptr_t)slot->value)->frame;
		if (strcmp(dict_text(dict, dict_frame(dict, frame)->file), file) == 0)
			return true;
	}
	return false;
}

const struct item *row_open_item(const struct timeline *timeline, const struct row *row)
{
	return row->open_in_round == timeline->round && row->open_in_round &&
			       row->open_item.begin_ns >= row->track.end_ns
		       ? &row->open_item
		       : NULL;
}

static bool item_before(struct timeline *timeline, const struct row *row, int64_t time_ns,
			struct item *item)
{
	const struct item *open = row_open_item(timeline, row);
	if (!open || open->begin_ns >= time_ns)
		return track_item_before(&row->track, &timeline->store, time_ns, item);
	*item = *open;
	return true;
}

bool row_item_at(struct timeline *timeline, const struct row *row, int64_t time_ns,
		 struct item *item)
{
	return item_before(timeline, row, time_ns + 1, item) && item->end_ns > time_ns;
}

static ALWAYS_INLINE void add_cell(cell_vector *cells, const struct track_cell *cell, int shift)
{
	if (cells->count && !((cells->items[cells->count - 1].begin_ns ^ cell->begin_ns) >> shift))
		cell_merge(&cells->items[cells->count - 1], cell);
	else
		vector_push(cells, *cell);
}

void row_cells(struct timeline *timeline, const struct lane *lane, const struct row *row,
	       int64_t from_ns, int64_t to_ns, int shift, cell_vector *cells)
{
	struct item before;
	bool holds = lane->info.display == DISPLAY_PLOT;
	if ((holds || row->track.has_lengths) && item_before(timeline, row, from_ns, &before) &&
	    (holds || before.end_ns > from_ns))
		from_ns = before.begin_ns >> shift << shift;

	AUTO_FINI(track_walk) walk = { &row->track, &timeline->store, from_ns, to_ns,
				       .shift = shift };
	struct track_cell cell;
	for (cells->count = 0; track_walk_next(&walk, &cell);)
		add_cell(cells, &cell, shift);
	const struct item *open = row_open_item(timeline, row);
	if (open && open->begin_ns >= from_ns && open->begin_ns < to_ns) {
		cell = cell_of_item(&row->track, open);
		add_cell(cells, &cell, shift);
	}
}

static void consider(const struct row *row, const struct item *item, struct track_cell *best,
		     struct item *picked)
{
	struct track_cell cell = cell_of_item(&row->track, item);
	if (!best->count || cell.high > best->high) {
		*best = cell;
		*picked = *item;
	}
}

/* Find the time of the heaviest item that begins in the range. */
static bool find_peak(struct timeline *timeline, const struct row *row, int64_t from_ns,
		      int64_t to_ns, int64_t *peak_ns)
{
	AUTO_FINI(track_walk) walk = { &row->track, &timeline->store, from_ns, to_ns, .shift = 63 };
	struct track_cell all;
	if (!track_walk_next(&walk, &all))
		return false;
	for (struct track_cell cell; track_walk_next(&walk, &cell);)
		cell_merge(&all, &cell);
	*peak_ns = all.peak_ns;
	return true;
}

bool row_pick(struct timeline *timeline, const struct lane *lane, const struct row *row,
	      int64_t from_ns, int64_t to_ns, struct item *item)
{
	struct track_cell best = { 0 }, cell;
	struct item before;
	bool has_before = item_before(timeline, row, from_ns, &before);
	if (has_before && before.end_ns > from_ns)
		consider(row, &before, &best, item);

	int64_t peak_ns;
	if (find_peak(timeline, row, from_ns, to_ns, &peak_ns)) {
		AUTO_FINI(track_walk) walk = { &row->track, &timeline->store, peak_ns, peak_ns + 1,
					       .shift = UNMERGED };
		while (track_walk_next(&walk, &cell))
			consider(row, &walk.item, &best, item);
	}
	const struct item *open = row_open_item(timeline, row);
	if (open && open->begin_ns >= from_ns && open->begin_ns < to_ns)
		consider(row, open, &best, item);
	if (!best.count && has_before && lane->info.display == DISPLAY_PLOT)
		consider(row, &before, &best, item);
	return best.count;
}
