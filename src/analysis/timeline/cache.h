/* A finished timeline in the cache: its store, then the lanes and names. */
#pragma once

#include "analysis/facts/cache_file.h"
#include "analysis/timeline/timeline.h"

/** Into an empty timeline, which stays so if there is no sound cache with the stamp. */
bool cache_load(struct timeline *timeline, uint64_t stamp);

/** If it can, and if the trace is large enough to gain by it. Takes the lock itself. */
void cache_save(struct timeline *timeline, uint64_t stamp);
