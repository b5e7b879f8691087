/* Making lanes, and putting items in their rows. */
#include "model/timeline/builder.h"

#include <math.h>
#include <string.h>

void timeline_warn(struct timeline *timeline, const char *format, ...)
{
	if (timeline->warnings.count >= TIMELINE_WARNING_LIMIT)
		return;
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	vector_foreach(warning, &timeline->warnings)
		if (strcmp(*warning, message) == 0)
			return;
	vector_push(&timeline->warnings, TAKE(message));
}

void timeline_spill(struct timeline *timeline)
{
	vector_foreach(lane, &timeline->lanes)
		vector_foreach(row, &(*lane)->rows)
			track_spill(&row->track, &timeline->store);
}

struct lane *lane_new(struct timeline *timeline, struct lane_description description)
{
	if (timeline->lanes.count >= TIMELINE_LANE_LIMIT && description.kind != LANE_LOSS)
		return NULL;
	struct lane *lane = NEW(struct lane);
	vector_push(&timeline->lanes, lane);
	lane->id = timeline->lanes.count;
	lane->is = description;
	lane_row(timeline, lane, description.display == DISPLAY_STATES ? STATE_DEAD - 1 : 0);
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

static COLD void add_rows(struct timeline *timeline, struct lane *lane, size_t count)
{
	const struct track track = { .has_lengths = lane->is.display <= DISPLAY_LOSS,
				     .has_values = lane->is.display >= DISPLAY_BARS,
				     .has_lags = lane->is.kind == LANE_INSTRUMENT };
	lane->rows.items = xreallocarray(lane->rows.items, count, sizeof(struct row));
	for (lane->rows.capacity = count; lane->rows.count < count;)
		lane->rows.items[lane->rows.count++] = (struct row){ .track = track };
	timeline->totals.lanes_version++;
}

struct row *lane_row(struct timeline *timeline, struct lane *lane, size_t index)
{
	if (unlikely(index >= lane->rows.count))
		add_rows(timeline, lane, index + 1);
	return &lane->rows.items[index];
}

void builder_add_to_row(struct builder *builder, struct lane *lane, size_t index, struct item item)
{
	if (unlikely(!lane))
		return;
	struct timeline *timeline = builder->timeline;
	struct row *row = lane_row(timeline, lane, index);
	if (likely(!builder->is_noting_open)) {
		track_append(&row->track, &timeline->store, item);
		return;
	}
	item.begin_ns = MAX(item.begin_ns, row->track.end_ns);
	item.end_ns = MAX(builder->now_ns, item.begin_ns);
	row->open_item = item;
	row->open_in_round = timeline->round;
}

static bool is_taken(const struct builder *builder, const struct row *row, int64_t time_ns)
{
	return row->track.end_ns > time_ns ||
	       (builder->is_noting_open && row_open_item(builder->timeline, row));
}

void builder_add_slice(struct builder *builder, struct lane *lane, size_t first_row,
		       struct item item)
{
	size_t index = first_row;
	while (lane && index < lane->rows.count &&
	       is_taken(builder, &lane->rows.items[index], item.begin_ns))
		index++;
	if (unlikely(index >= TIMELINE_ROW_LIMIT)) {
		if (lane && lane->rows.count <= TIMELINE_ROW_LIMIT)
			timeline_warn(builder->timeline,
				      "over %d spans overlap; the rest share a row, cut to fit",
				      TIMELINE_ROW_LIMIT);
		index = TIMELINE_ROW_LIMIT;
	}
	builder_add_to_row(builder, lane, index, item);
}

void builder_add_value(struct builder *builder, struct lane *lane, size_t index, struct item item)
{
	double value = item.value;
	if (!lane || !isfinite(value))
		return;
	struct row *row = lane_row(builder->timeline, lane, index);
	struct scale *scale = &row->scale;
	if (!row->track.count || value < scale->low || value > scale->high) {
		scale->low = row->track.count ? MIN(scale->low, value) : value;
		scale->high = row->track.count ? MAX(scale->high, value) : value;
		builder->timeline->totals.lanes_version++;
	}
	track_append(&row->track, &builder->timeline->store, item);
}

struct lane *builder_find_lane(const struct builder *builder, uint64_t key, enum lane_kind kind)
{
	return id_map_get(&builder->shared_lanes, key * LANE_KIND_COUNT + kind);
}

struct lane *builder_shared_lane(struct builder *builder, uint64_t key,
				 struct lane_description description)
{
	struct lane *lane = builder_find_lane(builder, key, description.kind);
	if (!lane && (lane = lane_new(builder->timeline, description)))
		id_map_put(&builder->shared_lanes, key * LANE_KIND_COUNT + description.kind, lane);
	return lane;
}
