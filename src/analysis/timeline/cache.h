/* A finished timeline in the cache: its store, then the lanes and names. */
#pragma once

#include "model/timeline/cache_file.h"
#include "model/timeline/timeline.h"

/** Into an empty timeline, which stays so if there is no sound cache with the stamp. */
bool cache_load(struct timeline *timeline, uint64_t stamp);

/** If it can, and if the trace is large enough to gain by it. Takes the lock itself. */
void cache_save(struct timeline *timeline, uint64_t stamp);
