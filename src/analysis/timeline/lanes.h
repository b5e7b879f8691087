/* Changing a timeline, for those who build it or load it from the cache. Under its lock. */
#pragma once

#include "analysis/timeline/timeline.h"

/** Each message is kept once. */
void timeline_warn(struct timeline *timeline, const char *format, ...) PRINTF_LIKE(2, 3);

/** Move to the store all that the rows have in memory. */
void timeline_spill(struct timeline *timeline);
void lane_spill(struct lane *lane, struct store *store);

/** NULL past the limit. */
struct lane *lane_new(struct timeline *timeline, struct lane_description description);
void lane_free(struct lane *lane);

void lane_add_rows(struct lane *lane, size_t count);

/** Added if need be, with those before it. */
static inline struct row *lane_row(struct lane *lane, size_t index)
{
	if (unlikely(index >= lane->rows.count))
		lane_add_rows(lane, index + 1);
	return &lane->rows.items[index];
}
