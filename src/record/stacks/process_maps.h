/*
 * Tracks what each traced process had mapped at each moment, and its threads' names, so that a
 * stack can be unwound after the process has changed or ended. It follows perf's records of mmap,
 * fork and exec, and keeps the past for MAPPING_HISTORY_NS. Ids are as the recorder sees them.
 */
#pragma once

#include "record/collectors/host.h"
#include "symbols/address_space.h"

struct process_maps;

NEVER_NULL struct process_maps *process_maps_new(void);
void process_maps_free(struct process_maps *maps);

/** Follow a process and its descendants, or all if `pid` is 0. Without perf, /proc is read. */
void process_maps_follow(struct process_maps *maps, pid_t pid);

/** Tell the host of each process that perf stops following. Call the second at the end. */
void process_maps_watch_misses(struct process_maps *maps, struct collector_host *host);
void process_maps_report_misses(struct process_maps *maps);

/** Call this in each of the recorder's polls. */
void process_maps_poll(struct process_maps *maps);

/** NULL if nothing is known. It lasts until the next call of any of these. */
struct address_space *process_maps_space(struct process_maps *maps, pid_t pid, uint64_t time_ns);

/** Given an origin's time and ids, put in the thread's name and the ids that it sees itself. */
void process_maps_identify(struct process_maps *maps, struct collected_origin *origin);
