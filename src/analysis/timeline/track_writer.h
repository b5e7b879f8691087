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

/*
 * The queue passes from one core's cache to the other's, at a cost that follows its size. So an
 * operation has room only for a plain item, which has no value and the usual events.
 */
struct write_op {
	struct lane *lane;
	int64_t begin_ns, end_ns;
	uint32_t label;
	uint16_t row;
	uint8_t kind;
	bool is_plain;
};

struct write_queue {
	VECTOR(struct write_op) ops;
	VECTOR(struct item) items; /* one for each operation that is not plain */
};

/** Set `timeline` and zero the rest. */
struct track_writer {
	struct timeline *timeline;
	struct write_queue queued;
	struct writer_thread *worker; /* started for the first large batch */
};

void track_writer_fini(struct track_writer *writer);

/** Does nothing if the lane is NULL. */
static ALWAYS_INLINE void track_writer_queue(struct track_writer *writer, enum write_kind kind,
					     struct lane *lane, uint32_t row, struct item item)
{
	struct write_queue *queue = &writer->queued;
	if (unlikely(!lane))
		return;
	bool is_plain = item.value == 0 && item_has_usual_events(&item);
	if (!is_plain)
		vector_push(&queue->items, item);
	vector_reserve(&queue->ops, queue->ops.count + 1);
	struct write_op *op = &queue->ops.items[queue->ops.count++];
	__builtin_prefetch((void *)((uintptr_t)op + 16 * sizeof(*op)), 1);
	op->lane = lane;
	op->begin_ns = item.begin_ns;
	op->end_ns = item.end_ns;
	op->label = item.label;
	op->row = MIN(row, TIMELINE_ROW_LIMIT);
	op->kind = kind;
	op->is_plain = is_plain;
}

/** Hand the queue to the writer thread; and wait until that has applied it. */
void track_writer_begin(struct track_writer *writer);
void track_writer_end(struct track_writer *writer);

/** Apply the queue on the calling thread. */
void track_writer_flush(struct track_writer *writer);

/** Make each queued item its row's open item, lasting to `until_ns`: see row_open_item(). */
void track_writer_flush_as_open(struct track_writer *writer, int64_t until_ns);
