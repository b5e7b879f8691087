#include "analysis/timeline/lanes.h"

#include "analysis/model/threads/thread.h"
#include "base/os/paths.h"

void timeline_warn(struct timeline *timeline, const char *format, ...)
{
	if (timeline->warnings.count >= TIMELINE_WARNING_LIMIT)
		return;
	AUTO_FREE char *message = with_path_aliases(FORMAT_VARARGS(format));
	if (strings_contain(&timeline->warnings, message))
		return;
	vector_push(&timeline->warnings, TAKE(message));
}

void lane_spill(struct lane *lane, struct store *store)
{
	vector_foreach(row, &lane->rows)
		track_spill(&row->track, store);
}

void timeline_spill(struct timeline *timeline)
{
	vector_foreach(lane, &timeline->lanes)
		lane_spill(*lane, &timeline->store);
}

struct lane *lane_new(struct timeline *timeline, struct lane_description description)
{
	if (timeline->lanes.count >= TIMELINE_LANE_LIMIT && description.kind != LANE_LOSS)
		return NULL;
	struct lane *lane = NEW(struct lane);
	vector_push(&timeline->lanes, lane);
	lane->id = timeline->lanes.count;
	lane->info = description;
	// A lane of states has a row for each state of a living thread.
	lane_add_rows(lane, description.display == DISPLAY_STATES ? STATE_DEAD : 1);
	timeline->totals.lanes_version++;
	if (timeline->lanes.count == TIMELINE_LANE_LIMIT)
		timeline_warn(timeline,
			      "only the first %d lanes are drawn; the event table has every event",
			      TIMELINE_LANE_LIMIT);
	return lane;
}

void lane_free(struct lane *lane)
{
	vector_foreach(row, &lane->rows)
		track_fini(&row->track);
	vector_fini(&lane->rows);
	free(lane);
}

void lane_add_rows(struct lane *lane, size_t count)
{
	const struct track track = {
		.has_lengths = lane->info.display <= DISPLAY_LOSS || lane->info.has_durations,
		.has_values = lane->info.display >= DISPLAY_BARS || lane->info.has_periods,
	};
	lane->rows.items = xreallocarray(lane->rows.items, count, sizeof(struct row));
	for (lane->rows.capacity = count; lane->rows.count < count;)
		lane->rows.items[lane->rows.count++] = (struct row){ .track = track };
}
