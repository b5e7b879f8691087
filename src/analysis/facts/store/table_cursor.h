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
	bool comes_back;       /* to blocks that it has read, so some are worth keeping */
	const struct final_threads *final_threads; /* if set, threads are corrected by it */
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

/*
 * In place of table_cursor_next(), a caller can choose the blocks and rows itself. Blocks are
 * numbered from 0, and lists of rows ascend. What cannot be read is zeros.
 */
struct index_entry;

/** It is valid until the next call of either of these two. */
const struct index_entry *table_cursor_entry(struct table_cursor *cursor, size_t block);

/** Returns its entry, which is valid until another is opened. */
const struct index_entry *table_cursor_open_block(struct table_cursor *cursor, size_t number);

/** Get the stored numbers of some rows of the open block. */
void table_cursor_read_run(struct table_cursor *cursor, size_t run, const uint16_t *rows,
			   size_t count, int64_t *out);

/** The open block's texts. The one whose number is 1 begins here. */
const char *table_cursor_texts(struct table_cursor *cursor);

/** Get some of the filter's members, for up to BATCH_FACTS rows of the open block. */
struct fact_batch table_cursor_read_facts(struct table_cursor *cursor, const uint16_t *rows,
					  size_t count, member_mask members);
