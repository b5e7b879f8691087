/*
 * The recorder's side of trace/coverage.h. It appends each change to the file of the chunk being
 * written, and remembers enough to begin the next chunk or snapshot with.
 */
#pragma once

#include "base/map.h"
#include "trace/coverage.h"

/** An empty one is `{ .file = -1 }`. */
struct coverage_log {
	int file;		/* -1 between chunks */
	VECTOR(char *) periods; /* as lines, the latest last */
	char *rules;		/* the latest period without its time, to notice a change */
	struct coverage missed; /* only its list of misses is used */
	struct map known_misses, counts_by_source;
	struct arena *arena;
};

void coverage_log_fini(struct coverage_log *log);

/** Take over a new file, and write what is remembered. False, with errno set, on failure. */
bool coverage_log_open(struct coverage_log *log, int file);
void coverage_log_close(struct coverage_log *log);

/** The next chunk has no events from before the present period. */
void coverage_log_forget_past(struct coverage_log *log);

/* Each does nothing if it would repeat itself, and is false if the file could not be written. */
bool coverage_log_period(struct coverage_log *log, const struct coverage_period *period);
bool coverage_log_miss(struct coverage_log *log, struct coverage_miss miss);
