/* The functions of timeline.h that look things up in a timeline. */
#include "analysis/timeline/timeline.h"

#include <string.h>

/* Each step of a search for the heaviest item narrows the range by this many bits. */
#define ZOOM_BITS 4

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

/* Find the item that begins before one time and lasts at least to another, which is no earlier. */
static bool item_across(struct timeline *timeline, const struct row *row, int64_t before_ns,
			int64_t until_ns, struct item *item)
{
	AUTO_FINI(track_walk) walk = { &row->track, &timeline->store, until_ns,
				       .to_ns = before_ns };
	const struct item *found = track_walk_next(&walk) ?: row_open_item(timeline, row);
	if (!found || found->begin_ns >= before_ns || found->end_ns < until_ns)
		return false;
	*item = *found;
	return true;
}

bool row_item_at(struct timeline *timeline, const struct row *row, int64_t time_ns,
		 struct item *item)
{
	return item_across(timeline, row, time_ns + 1, time_ns + 1, item);
}

void row_cells(struct timeline *timeline, const struct lane *lane, const struct row *row,
	       int64_t from_ns, int64_t to_ns, int shift, cell_vector *cells)
{
	struct item before;
	if (lane->info.display == DISPLAY_PLOT
		    ? item_before(timeline, row, from_ns, &before)
		    : row->track.has_lengths &&
			      item_across(timeline, row, from_ns, from_ns + 1, &before))
		from_ns = before.begin_ns >> shift << shift;

	cells->count = 0;
	cells_add_track(cells, shift, &row->track, &timeline->store, from_ns, to_ns);
	const struct item *open = row_open_item(timeline, row);
	if (open && open->begin_ns >= from_ns && open->begin_ns < to_ns)
		cells_add_item(cells, shift, &row->track, open);
}

struct pick {
	const struct track *track;
	struct item *item;
	bool is_found;
};

static void consider(struct pick *pick, const struct item *item)
{
	if (!pick->is_found ||
	    item_weight(pick->track, item) > item_weight(pick->track, pick->item))
		*pick->item = *item;
	pick->is_found = true;
}

/* Find when the heaviest item in the range begins, by zooming in on the heaviest cell. */
static bool find_peak(struct timeline *timeline, const struct row *row, int64_t from_ns,
		      int64_t to_ns, int64_t *peak_ns)
{
	AUTO_VECTOR cell_vector cells = { 0 };
	do {
		int shift = MAX(63 - __builtin_clzll((to_ns - from_ns) | 1) - ZOOM_BITS, 0);
		cells.count = 0;
		cells_add_track(&cells, shift, &row->track, &timeline->store, from_ns, to_ns);
		const struct track_cell *heaviest = NULL;
		vector_foreach(cell, &cells)
			heaviest = !heaviest || cell->high > heaviest->high ? cell : heaviest;
		if (!heaviest || heaviest->begin_ns < from_ns || heaviest->begin_ns >= to_ns)
			return false;
		*peak_ns = from_ns = heaviest->begin_ns;
		to_ns = MIN(to_ns, ((from_ns >> shift) + 1) << shift);
	} while (to_ns - from_ns > 1);
	return true;
}

bool row_pick(struct timeline *timeline, const struct lane *lane, const struct row *row,
	      int64_t from_ns, int64_t to_ns, struct item *item)
{
	struct pick pick = { .track = &row->track, .item = item };
	struct item before;
	bool has_before = item_before(timeline, row, from_ns, &before);
	if (has_before && before.end_ns > from_ns)
		consider(&pick, &before);

	int64_t peak_ns;
	if (find_peak(timeline, row, from_ns, to_ns, &peak_ns)) {
		AUTO_FINI(track_walk)
		walk = { &row->track, &timeline->store, peak_ns, .to_ns = peak_ns + 1 };
		for (const struct item *each; (each = track_walk_next(&walk));)
			if (each->begin_ns == peak_ns)
				consider(&pick, each);
	}
	const struct item *open = row_open_item(timeline, row);
	if (open && open->begin_ns >= from_ns && open->begin_ns < to_ns)
		consider(&pick, open);
	if (!pick.is_found && has_before && lane->info.display == DISPLAY_PLOT)
		consider(&pick, &before);
	return pick.is_found;
}
