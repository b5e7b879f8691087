/*
 * Puts items into their rows, on a second core: while the reader's thread queues one batch, the
 * scribe's stores the batch before. Both work inside one holding of the timeline's lock. Between
 * scribe_begin() and scribe_end(), the store and the rows of older lanes are the scribe's alone.
 */
#pragma once

#include "analysis/timeline/timeline.h"

enum chore_kind {
	CHORE_ITEM,
	CHORE_SLICE, /* into the first row, from the one given on, in which it overlaps nothing */
	CHORE_VALUE, /* it widens the row's scale */
	CHORE_SPILL, /* no item: the lane will get few more, so it need not stay in memory */
};

struct chore {
	struct lane *lane;
	uint32_t row, kind;
	struct item item;
};

typedef VECTOR(struct chore) chore_vector;

/** Set the timeline and zero the rest. */
struct scribe {
	struct timeline *timeline;
	chore_vector queued;
	struct scribe_desk *desk; /* made for the first batch */
};

void scribe_fini(struct scribe *scribe);

/** Does nothing if the lane is NULL. */
static ALWAYS_INLINE void scribe_queue(struct scribe *scribe, enum chore_kind kind,
				       struct lane *lane, uint32_t row, struct item item)
{
	vector_reserve(&scribe->queued, scribe->queued.count + 1);
	scribe->queued.items[scribe->queued.count] = (struct chore){ lane, row, kind, item };
	scribe->queued.count += lane != NULL;
}

/** Start on what is queued, and wait for that. */
void scribe_begin(struct scribe *scribe);
void scribe_end(struct scribe *scribe);

/** Do what is queued, on this thread. */
void scribe_flush(struct scribe *scribe);

/** Likewise, but the items have not ended: see row_open_item(). */
void scribe_flush_as_open(struct scribe *scribe, int64_t until_ns);
