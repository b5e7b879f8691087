/*
 * The folder of a trace that is being streamed. The agent frees what has been delivered, and leaves
 * holes. While the rest is over a limit the recorder leaves its rings alone, so they fill and count
 * their loss as they do behind a slow disk.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SPOOL_DEFAULT (256U << 20)
#define SPOOL_LEAST (64U << 10)

/** After a spool's path: the file in which `record` leaves its totals, as JSON. */
#define SPOOL_TOTALS ".totals"

/** Zero it to start. */
struct spool_gauge {
	uint64_t held;	  /* when last measured */
	uint64_t written; /* by then */
};

/** `written` is the running total of the trace's bytes. Looks at the disk only when it must. */
bool spool_is_full(struct spool_gauge *gauge, const char *path, uint64_t limit, uint64_t written);

/** The bytes of stream files that are still there. */
uint64_t spool_measure(const char *path);

/** Free the start of a file. */
void spool_release(int fd, uint64_t size);
