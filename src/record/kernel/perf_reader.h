/* The records of one perf event, for a tree of processes or for all, from every CPU in time order.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* What every record is dated with. A sample may ask for more, which comes after these. */
#define PERF_FEED_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct perf_record {
	uint32_t type;
	uint16_t misc;
	uint32_t cpu;
	int32_t pid, tid;   /* of the thread that was running, as this process names it */
	uint64_t time_ns;   /* on CLOCK_MONOTONIC */
	struct cursor body; /* of PERF_RECORD_LOST, just the count */
};

struct perf_feed;

/**
 * `pid` is a process, with its present and future descendants, or 0 for all. Each CPU's buffer has
 * `buffer_size` bytes, a power of two, or as many halves of that as may be locked in memory.
 */
struct error *perf_feed_open(const struct perf_event_attr *attributes, pid_t pid,
			     size_t buffer_size, struct perf_feed **out);
void perf_feed_close(struct perf_feed *feed);
DEFINE_AUTO(perf_feed_close, struct perf_feed *)

size_t perf_feed_buffer_size(const struct perf_feed *feed);

/** Why the buffers are smaller than was asked, as a clause; NULL if they are not. */
const char *perf_feed_shortage(const struct perf_feed *feed);

/** Whether a CPU has come online since the feed was opened. It has no records from there. */
bool perf_feed_lacks_cpus(const struct perf_feed *feed);

/** False if there is none dated up to `until_ns`. The body lasts until the next call. */
bool perf_feed_next(struct perf_feed *feed, uint64_t until_ns, struct perf_record *record);

/** No more records are made. */
void perf_feed_stop(struct perf_feed *feed);

struct perf_totals {
	uint64_t count; /* the event's own: for a clock, nanoseconds */
	/* A loss is told only by the next record that fits. Once all are read, this is the rest. */
	uint64_t untold_lost;
};

struct perf_totals perf_feed_totals(const struct perf_feed *feed);
