/*
 * The address spaces and thread names of traced processes, followed through mmap, fork and exec by
 * perf's records. What has ended is kept for MAPPING_HISTORY_NS. Ids are as the recorder sees them.
 */
#pragma once

#include "record/collectors/host.h"
#include "symbols/address_space.h"

struct process_maps;

NEVER_NULL struct process_maps *process_maps_new(void);
void process_maps_free(struct process_maps *maps);

/** A process and its descendants, or with 0 all. Where perf is denied, /proc is read instead. */
void process_maps_follow(struct process_maps *maps, pid_t pid);

/** Have the host told of each process that perf stops following; call the second at the end. */
void process_maps_watch_misses(struct process_maps *maps, struct collector_host *host);
void process_maps_tell_misses(struct process_maps *maps);

/** In each of the recorder's polls. */
void process_maps_poll(struct process_maps *maps);

/** NULL if nothing is known. It lasts until the next call of any of these. */
struct address_space *process_maps_space(struct process_maps *maps, pid_t pid, uint64_t time_ns);

/** Given an origin's time and ids, put in the thread's name and the ids that it sees itself. */
void process_maps_identify(struct process_maps *maps, struct collected_origin *origin);
