/*
 * Puts items into their rows, on a second core: while the reader's thread queues one batch, the
 * scribe's stores the batch before. Both work inside one holding of the timeline's lock. Between
 * track_writer_begin() and track_writer_end(), the store and the rows of older lanes are the
 * scribe's alone.
 */
#pragma once

#include "analysis/timeline/timeline.h"

enum write_kind {
	WRITE_ITEM,
	WRITE_SLICE, /* into the first row, from the one given on, in which it overlaps nothing */
	WRITE_VALUE, /* it widens the row's scale */
	WRITE_SPILL, /* no item: the lane will get few more, so it need not stay in memory */
};

struct write_op {
	struct lane *lane;
	uint32_t row, kind;
	struct item item;
};

typedef VECTOR(struct write_op) write_op_vector;

/** Set the timeline and zero the rest. */
struct track_writer {
	struct timeline *timeline;
	write_op_vector queued;
	struct writer_thread *worker; /* made for the first batch */
};

void track_writer_fini(struct track_writer *writer);

/** Does nothing if the lane is NULL. */
static ALWAYS_INLINE void track_writer_queue(struct track_writer *writer, enum write_kind kind,
					     struct lane *lane, uint32_t row, struct item item)
{
	vector_reserve(&writer->queued, writer->queued.count + 1);
	writer->queued.items[writer->queued.count] = (struct write_op){ lane, row, kind, item };
	writer->queued.count += lane != NULL;
}

/** Start on what is queued, and wait for that. */
void track_writer_begin(struct track_writer *writer);
void track_writer_end(struct track_writer *writer);

/** Do what is queued, on this thread. */
void track_writer_flush(struct track_writer *writer);

/** Likewise, but the items have not ended: see row_open_item(). */
void track_writer_flush_as_open(struct track_writer *writer, int64_t until_ns);
