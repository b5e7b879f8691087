/*
 * Finds the processes of a command that a preloaded helper did not get into, or saw only in part,
 * and names each of these "misses" in the trace's coverage. It needs no privilege.
 *
 * A program is "pending" from when we learn of it until the helper says that it has started in it.
 * One that ends or times out while pending is a miss. If a program with the helper started it, we
 * learn of it from the exec log (inprocess/ring/slots/exec_log.h), however short its life. We find
 * the others by scanning /proc.
 */
#pragma once

#include "record/collectors/collector.h"

struct miss_finder;

struct miss_finder_settings {
	const char *helper; /* as in "heap" */
	bool watches_heap;  /* so an allocator that is linked in hides calls from it */
	bool is_for_java;   /* only a JVM is meant to load it */
	bool is_timer;	    /* its samples should add up to each process's CPU time */
};

/**
 * Creates the exec log, and names it in the environment for the command to inherit. Of the host, it
 * uses only `program` and `miss`.
 */
struct error *miss_finder_open(struct collector_host *host, struct miss_finder_settings settings,
			       struct miss_finder **out);
void miss_finder_close(struct miss_finder *finder);
DEFINE_AUTO(miss_finder_close, struct miss_finder *)

/** Call this before the command calls exec. */
void miss_finder_start(struct miss_finder *finder, pid_t command);
void miss_finder_poll(struct miss_finder *finder);

/** The next poll is the last. */
void miss_finder_stop(struct miss_finder *finder);

/** Count a timer's sample. The origin has the ids that its process sees. */
void miss_finder_add_sample(struct miss_finder *finder, const struct collected_origin *origin,
			    uint64_t period_ns);
