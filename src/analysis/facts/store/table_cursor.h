/*
 * A table cursor reads a stored table back into the model's own structures, a batch at a time. It
 * skips the blocks that the index rules out, and of the others reads only the runs that it needs.
 * Cursors share nothing that changes, so each can be on a thread of its own.
 */
#pragma once

#include "analysis/facts/facts.h"

enum {
	/* So many of the largest facts fit the CPU's first cache. */
	BATCH_FACTS = 128
};

struct table_filter {
	int64_t begin_ns, end_ns; /* facts that touch this range, inclusive */
	struct fact_test test;	  /* may be zeroed */
	member_mask members;	  /* the others may be left as zeros */
	bool wants_events;
	bool reports_progress; /* to the set; only on the set's own thread */
};

/** It is valid until the cursor moves. */
struct fact_batch {
	const void *facts;
	size_t count, fact_size;
	const int64_t *events; /* the number of the event at which each was emitted, if wanted */
	uint64_t first_row;    /* of their block */
	const uint16_t *rows;  /* in their block */
};

static inline const void *fact_batch_at(const struct fact_batch *batch, size_t index)
{
	return (const char *)batch->facts + index * batch->fact_size;
}

struct table_cursor;

struct error *table_cursor_new(struct trace_set *set, struct stored_table *table,
			       const struct table_filter *filter, struct table_cursor **out);
void table_cursor_free(struct table_cursor *cursor);
DEFINE_AUTO(table_cursor_free, struct table_cursor *)

/** Give the next facts, at least one. False at the end, after a failure, and once cancelled. */
bool table_cursor_next(struct table_cursor *cursor, struct fact_batch *batch);

/** Fails if the file could not be read, since facts are then missing. */
struct error *table_cursor_check(const struct table_cursor *cursor);
