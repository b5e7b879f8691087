/*
 * Saves a finished timeline in a cache file, and loads it again. The tracks' nodes are in the store
 * already, so the contents are just the dictionary, threads, lanes and the top of each track.
 */
#pragma once

#include "analysis/facts/store/cache_file.h"
#include "analysis/timeline/timeline.h"

/** Load into an empty timeline. Returns false if no valid cache file has this stamp. */
bool cache_load(struct timeline *timeline, uint64_t stamp);

/** Save, if the trace is large enough to be worth it. Failures are ignored. */
void cache_save(struct timeline *timeline, uint64_t stamp);
