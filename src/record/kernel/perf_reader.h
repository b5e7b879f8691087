/*
 * Opens one perf event on every CPU, for a tree of processes or for all, and reads its records in
 * time order.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* What every record is dated with. A sample may ask for more, which comes after these. */
#define PERF_READER_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct perf_record {
	uint32_t type;
	uint16_t misc;
	uint32_t cpu;
	int32_t pid, tid;   /* of the thread that was running, as this process names it */
	uint64_t time_ns;   /* on CLOCK_MONOTONIC */
	struct cursor body; /* of PERF_RECORD_LOST, just the count */
};

struct perf_reader;

/**
 * `pid` is a process, with its present and future descendants, or 0 for all. Each CPU's buffer has
 * `buffer_size` bytes, a power of two. If so much cannot be locked in memory, the size is halved
 * until it can.
 */
struct error *perf_reader_open(const struct perf_event_attr *attributes, pid_t pid,
			       size_t buffer_size, struct perf_reader **out);
void perf_reader_close(struct perf_reader *reader);
DEFINE_AUTO(perf_reader_close, struct perf_reader *)

size_t perf_reader_buffer_size(const struct perf_reader *reader);

/** Why the buffers are smaller than was asked, as a clause; NULL if they are not. */
const char *perf_reader_shortage(const struct perf_reader *reader);

/** Whether a CPU has come online since the reader was opened. It has no records from there. */
bool perf_reader_lacks_cpus(const struct perf_reader *reader);

/** False if there is none dated up to `until_ns`. The body lasts until the next call. */
bool perf_reader_next(struct perf_reader *reader, uint64_t until_ns, struct perf_record *record);

/** No more records are made. */
void perf_reader_stop(struct perf_reader *reader);

struct perf_totals {
	uint64_t count; /* the event's own: for a clock, nanoseconds */
	/* Perf reports a loss only with the next record that fits. These had no such record. */
	uint64_t unreported_lost;
};

struct perf_totals perf_reader_totals(const struct perf_reader *reader);
