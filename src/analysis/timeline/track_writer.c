#include "analysis/timeline/track_writer.h"

#include "analysis/timeline/lanes.h"

#include <errno.h>
#include <math.h>
#include <semaphore.h>

/* What the tracks may keep in memory before all of them are moved to the store. */
#define HELD_BYTES_LIMIT (96 << 20)
/* A smaller batch is not worth waking the thread for. */
#define MIN_BATCH 1024
#define LOOK_AHEAD 12L

/* The writer thread may not change the timeline itself, so it leaves these for the builder's. */
struct write_result {
	bool has_changed_lanes, has_too_many_rows;
};

struct writer_thread {
	struct store *store;
	struct write_queue batch; /* an empty batch tells the thread to end */
	struct write_result result;
	pthread_t thread;
	sem_t begun, ended;
	bool is_busy;
};

/* `whole` steps through the queue's items. A plain item is made in `plain`, which starts zeroed. */
static ALWAYS_INLINE const struct item *item_of(const struct write_op *op,
						const struct item **whole, struct item *plain)
{
	plain->begin_ns = op->begin_ns;
	plain->end_ns = op->end_ns;
	plain->label = op->label;
	return op->is_plain ? plain : (*whole)++;
}

/* If `open` is not NULL, a row that has an open item in that timeline counts as occupied. */
static ALWAYS_INLINE struct row *find_row(const struct write_op *op, const struct timeline *open,
					  struct write_result *result)
{
	struct lane *lane = op->lane;
	size_t index = op->row;
	if (op->kind == WRITE_SLICE) {
		while (index < lane->rows.count &&
		       (lane->rows.items[index].track.end_ns > op->begin_ns ||
			(open && row_open_item(open, &lane->rows.items[index]))))
			index++;
		result->has_too_many_rows |= index >= TIMELINE_ROW_LIMIT;
		index = MIN(index, TIMELINE_ROW_LIMIT);
	}
	result->has_changed_lanes |= index >= lane->rows.count;
	return lane_row(lane, index);
}

static bool widen_scale(struct row *row, double value)
{
	struct scale *scale = &row->scale;
	if (row->track.count && value >= scale->low && value <= scale->high)
		return false;
	scale->low = row->track.count ? MIN(scale->low, value) : value;
	scale->high = row->track.count ? MAX(scale->high, value) : value;
	return true;
}

/*
 * With a thousand threads, an operation's lane, row and leaf each miss the CPU's cache. Each is
 * reached through the one before, so they are prefetched in three stages.
 */
static ALWAYS_INLINE void look_ahead(const struct write_op *op)
{
	__builtin_prefetch(op[3 * LOOK_AHEAD].lane);
	const struct write_op *far = &op[2 * LOOK_AHEAD], *near = &op[LOOK_AHEAD];
	if (far->row < far->lane->rows.count) {
		const struct track *track = &far->lane->rows.items[far->row].track;
		__builtin_prefetch(track);
		__builtin_prefetch(&track->leaf.count);
	}
	if (near->row < near->lane->rows.count) {
		const struct level *leaf = &near->lane->rows.items[near->row].track.leaf;
		__builtin_prefetch((void *)((uintptr_t)leaf->bytes + leaf->size), 1);
	}
}

static struct write_result apply_ops(struct write_queue *queue, struct store *store)
{
	struct write_result result = { 0 };
	const struct item *whole = queue->items.items;
	struct item plain = { 0 };
	vector_foreach(op, &queue->ops) {
		if (queue->ops.items + queue->ops.count - op > 3 * LOOK_AHEAD)
			look_ahead(op);
		const struct item *item = item_of(op, &whole, &plain);
		if (unlikely(op->kind == WRITE_SPILL)) {
			lane_spill(op->lane, store);
			continue;
		}
		if (unlikely(!isfinite(item->value)))
			continue;
		struct row *row = find_row(op, NULL, &result);
		if (op->kind == WRITE_VALUE)
			result.has_changed_lanes |= widen_scale(row, item->value);
		track_append(&row->track, store, item);
	}
	queue->ops.count = queue->items.count = 0;
	return result;
}

static void report_result(struct timeline *timeline, struct write_result result)
{
	timeline->totals.lanes_version += result.has_changed_lanes;
	if (result.has_too_many_rows)
		timeline_warn(timeline, "over %d spans overlap; the rest share a row, cut to fit",
			      TIMELINE_ROW_LIMIT);
	if (timeline->store.held_bytes > HELD_BYTES_LIMIT)
		timeline_spill(timeline);
}

void track_writer_flush(struct track_writer *writer)
{
	report_result(writer->timeline, apply_ops(&writer->queued, &writer->timeline->store));
}

void track_writer_flush_as_open(struct track_writer *writer, int64_t until_ns)
{
	struct write_result result = { 0 };
	struct write_queue *queue = &writer->queued;
	const struct item *whole = queue->items.items;
	struct item plain = { 0 };
	vector_foreach(op, &queue->ops) {
		struct row *row = find_row(op, writer->timeline, &result);
		int64_t begin_ns = MAX(op->begin_ns, row->track.end_ns);
		row->open_item = *item_of(op, &whole, &plain);
		item_move(&row->open_item, begin_ns, MAX(until_ns, begin_ns));
		row->open_in_round = writer->timeline->round;
	}
	report_result(writer->timeline, result);
	queue->ops.count = queue->items.count = 0;
}

static void wait_for(sem_t *signal)
{
	TEMP_FAILURE_RETRY(sem_wait(signal));
}

static void *work(void *context)
{
	struct writer_thread *worker = context;
	for (wait_for(&worker->begun); worker->batch.ops.count; wait_for(&worker->begun)) {
		worker->result = apply_ops(&worker->batch, worker->store);
		sem_post(&worker->ended);
	}
	return NULL;
}

/* Returns NULL if no thread can be started. */
static struct writer_thread *writer_thread_new(struct store *store)
{
	AUTO_FREE struct writer_thread *worker = NEW(struct writer_thread);
	worker->store = store;
	sem_init(&worker->begun, 0, 0);
	sem_init(&worker->ended, 0, 0);
	return pthread_create(&worker->thread, NULL, work, worker) == 0 ? TAKE(worker) : NULL;
}

void track_writer_begin(struct track_writer *writer)
{
	if (writer->queued.ops.count >= MIN_BATCH && !writer->worker)
		writer->worker = writer_thread_new(&writer->timeline->store);
	struct writer_thread *worker = writer->worker;
	if (writer->queued.ops.count < MIN_BATCH || !worker) {
		track_writer_flush(writer);
		return;
	}
	struct write_queue spare = worker->batch;
	worker->batch = writer->queued;
	writer->queued = spare;
	worker->is_busy = true;
	sem_post(&worker->begun);
}

void track_writer_end(struct track_writer *writer)
{
	struct writer_thread *worker = writer->worker;
	if (!worker || !worker->is_busy)
		return;
	wait_for(&worker->ended);
	worker->is_busy = false;
	report_result(writer->timeline, worker->result);
}

static void write_queue_fini(struct write_queue *queue)
{
	vector_fini(&queue->ops);
	vector_fini(&queue->items);
}

void track_writer_fini(struct track_writer *writer)
{
	AUTO_FREE struct writer_thread *worker = writer->worker;
	write_queue_fini(&writer->queued);
	if (!worker)
		return;
	sem_post(&worker->begun);
	pthread_join(worker->thread, NULL);
	write_queue_fini(&worker->batch);
}
