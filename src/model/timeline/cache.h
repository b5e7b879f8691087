/*
 * A finished timeline, kept in $TRACELIGHT_HOME/cache and never beside the trace, which may be
 * read-only and is not trusted. The file is the store, then the lanes and names, then a trailer. It
 * is for one build of the program and one state of the trace's files, and can be deleted any time.
 */
#pragma once

#include "model/timeline/timeline.h"

/** Of this program, and of the name, size and time of each file under the folder. */
uint64_t cache_stamp(const char *trace_path);

/** Into an empty timeline, which stays so if there is no sound cache with the stamp. */
bool cache_load(struct timeline *timeline, uint64_t stamp);

/** Give the timeline a store with no name, which goes with the process unless it is saved. */
struct error *cache_begin(struct timeline *timeline);

/** If it can, and if the trace is large enough to gain by it. Takes the lock itself. */
void cache_save(struct timeline *timeline, uint64_t stamp);
