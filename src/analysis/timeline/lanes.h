/*
 * The functions that change a timeline, for the builder and for the code that loads one from the
 * cache. Call them with the timeline's lock held.
 */
#pragma once

#include "analysis/timeline/timeline.h"

/** Add a warning for the page to show, unless it is a repeat. */
void timeline_warn(struct timeline *timeline, const char *format, ...) PRINTF_LIKE(2, 3);

/** Move to the store all that the rows have in memory. */
void timeline_spill(struct timeline *timeline);
void lane_spill(struct lane *lane, struct store *store);

/** Returns NULL once there are TIMELINE_LANE_LIMIT lanes. */
struct lane *lane_new(struct timeline *timeline, struct lane_description description);
void lane_free(struct lane *lane);

void lane_add_rows(struct lane *lane, size_t count);

/** Return a lane's row, first adding rows up to that index if there are too few. */
static inline struct row *lane_row(struct lane *lane, size_t index)
{
	if (unlikely(index >= lane->rows.count))
		lane_add_rows(lane, index + 1);
	return &lane->rows.items[index];
}
