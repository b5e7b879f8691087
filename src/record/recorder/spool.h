/*
 * A spool is the host's folder of a trace that is being streamed to another machine. The agent
 * frees what has been delivered by punching holes in the files. While the rest is over a limit, the
 * recorder stops draining, so its rings fill and count their loss as they do behind a slow disk.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SPOOL_DEFAULT (256U << 20)
#define SPOOL_MIN (64U << 10)

/** The suffix of the file, beside a spool's trace, in which `record` leaves its totals as JSON. */
#define SPOOL_TOTALS ".totals"

/** What is known of how full a spool is. It starts zeroed. */
struct spool_gauge {
	uint64_t held;	  /* the bytes in it when it was last measured */
	uint64_t written; /* the bytes that had been written by then */
};

/** `written` is the running total of the trace's bytes. Looks at the disk only when it must. */
bool spool_is_full(struct spool_gauge *gauge, const char *path, uint64_t limit, uint64_t written);

/** Free the start of a file. */
void spool_release(int fd, uint64_t size);
