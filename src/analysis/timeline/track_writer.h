/*
 * The track writer appends items to their rows on a second thread, so that building a timeline uses
 * two cores. The builder queues operations as it reads events, while the writer thread applies the
 * batch that was queued before.
 *
 * The builder's thread holds the timeline's lock for both. Between track_writer_begin() and
 * track_writer_end(), only the writer thread may touch the store and the rows of existing lanes.
 */
#pragma once

#include "analysis/timeline/timeline.h"

enum write_kind {
	/* Append the item to the given row. */
	WRITE_ITEM,
	/* Append it to the first row, from the given one on, in which it overlaps nothing. */
	WRITE_SLICE,
	/* Append it, and widen the row's scale to include its value. */
	WRITE_VALUE,
	/* There is no item: move the lane to the store, since it will get few more. */
	WRITE_SPILL,
};

struct write_op {
	struct lane *lane;
	uint32_t row, kind;
	struct item item;
};

typedef VECTOR(struct write_op) write_op_vector;

/** Set `timeline` and zero the rest. */
struct track_writer {
	struct timeline *timeline;
	write_op_vector queued;
	struct writer_thread *worker; /* started for the first large batch */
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

/** Hand the queue to the writer thread; and wait until that has applied it. */
void track_writer_begin(struct track_writer *writer);
void track_writer_end(struct track_writer *writer);

/** Apply the queue on the calling thread. */
void track_writer_flush(struct track_writer *writer);

/** Make each queued item its row's open item, lasting to `until_ns`: see row_open_item(). */
void track_writer_flush_as_open(struct track_writer *writer, int64_t until_ns);
