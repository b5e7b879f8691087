#include "analysis/timeline/track_writer.h"

#include "analysis/timeline/lanes.h"

#include <errno.h>
#include <math.h>
#include <semaphore.h>

/* What the tracks may keep in memory before all of them are moved to the store. */
#define HELD_BYTES_LIMIT (96 << 20)
/* Fewer are not worth waking a thread for. */
#define LEAST_BATCH 1024
#define LOOK_AHEAD 6L

/* What was found while storing, to be told to the timeline by the thread that may. */
struct findings {
	bool has_changed_lanes, has_too_many_rows;
};

struct scribe_desk {
	struct store *store;
	chore_vector batch; /* empty tells the thread to end */
	struct findings findings;
	pthread_t thread;
	sem_t begun, ended;
	bool is_busy;
};

/* With `open`, a row is also taken by what that timeline has open in it. */
static ALWAYS_INLINE struct row *find_row(const struct chore *chore, const struct timeline *open,
					  struct findings *findings)
{
	struct lane *lane = chore->lane;
	size_t index = chore->row;
	if (chore->kind == CHORE_SLICE) {
		while (index < lane->rows.count &&
		       (lane->rows.items[index].track.end_ns > chore->item.begin_ns ||
			(open && row_open_item(open, &lane->rows.items[index]))))
			index++;
		findings->has_too_many_rows |= index >= TIMELINE_ROW_LIMIT;
		index = MIN(index, TIMELINE_ROW_LIMIT);
	}
	findings->has_changed_lanes |= index >= lane->rows.count;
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
 * With a thousand threads, a chore's lane, row and leaf each miss the cache. So each is asked for a
 * few chores before the next step needs it.
 */
static ALWAYS_INLINE void look_ahead(const struct chore *chore)
{
	__builtin_prefetch(chore[3 * LOOK_AHEAD].lane);
	const struct chore *far = &chore[2 * LOOK_AHEAD], *near = &chore[LOOK_AHEAD];
	if (far->row < far->lane->rows.count)
		__builtin_prefetch(&far->lane->rows.items[far->row].track.leaf);
	if (near->row < near->lane->rows.count) {
		const struct level *leaf = &near->lane->rows.items[near->row].track.leaf;
		__builtin_prefetch((void *)((uintptr_t)leaf->bytes + leaf->size), 1);
	}
}

static struct findings do_chores(const chore_vector *chores, struct store *store)
{
	struct findings findings = { 0 };
	vector_foreach(chore, chores) {
		if (chores->items + chores->count - chore > 3 * LOOK_AHEAD)
			look_ahead(chore);
		if (unlikely(chore->kind == CHORE_SPILL)) {
			lane_spill(chore->lane, store);
			continue;
		}
		if (unlikely(!isfinite(chore->item.value)))
			continue;
		struct row *row = find_row(chore, NULL, &findings);
		if (chore->kind == CHORE_VALUE)
			findings.has_changed_lanes |= widen_scale(row, chore->item.value);
		track_append(&row->track, store, &chore->item);
	}
	return findings;
}

static void tell_findings(struct timeline *timeline, struct findings findings)
{
	timeline->totals.lanes_version += findings.has_changed_lanes;
	if (findings.has_too_many_rows)
		timeline_warn(timeline, "over %d spans overlap; the rest share a row, cut to fit",
			      TIMELINE_ROW_LIMIT);
	if (timeline->store.held_bytes > HELD_BYTES_LIMIT)
		timeline_spill(timeline);
}

void scribe_flush(struct scribe *scribe)
{
	tell_findings(scribe->timeline, do_chores(&scribe->queued, &scribe->timeline->store));
	scribe->queued.count = 0;
}

void scribe_flush_as_open(struct scribe *scribe, int64_t until_ns)
{
	struct findings findings = { 0 };
	vector_foreach(chore, &scribe->queued) {
		struct row *row = find_row(chore, scribe->timeline, &findings);
		row->open_item = chore->item;
		row->open_item.begin_ns = MAX(chore->item.begin_ns, row->track.end_ns);
		row->open_item.end_ns = MAX(until_ns, row->open_item.begin_ns);
		row->open_in_round = scribe->timeline->round;
	}
	tell_findings(scribe->timeline, findings);
	scribe->queued.count = 0;
}

static void wait_for(sem_t *signal)
{
	TEMP_FAILURE_RETRY(sem_wait(signal));
}

static void *work(void *context)
{
	struct scribe_desk *desk = context;
	for (wait_for(&desk->begun); desk->batch.count; wait_for(&desk->begun)) {
		desk->findings = do_chores(&desk->batch, desk->store);
		desk->batch.count = 0;
		sem_post(&desk->ended);
	}
	return NULL;
}

/* NULL if there is no thread to be had. */
static struct scribe_desk *desk_new(struct store *store)
{
	AUTO_FREE struct scribe_desk *desk = NEW(struct scribe_desk);
	desk->store = store;
	sem_init(&desk->begun, 0, 0);
	sem_init(&desk->ended, 0, 0);
	return pthread_create(&desk->thread, NULL, work, desk) == 0 ? TAKE(desk) : NULL;
}

void scribe_begin(struct scribe *scribe)
{
	if (scribe->queued.count >= LEAST_BATCH && !scribe->desk)
		scribe->desk = desk_new(&scribe->timeline->store);
	struct scribe_desk *desk = scribe->desk;
	if (scribe->queued.count < LEAST_BATCH || !desk) {
		scribe_flush(scribe);
		return;
	}
	chore_vector spare = desk->batch;
	desk->batch = scribe->queued;
	scribe->queued = spare;
	desk->is_busy = true;
	sem_post(&desk->begun);
}

void scribe_end(struct scribe *scribe)
{
	struct scribe_desk *desk = scribe->desk;
	if (!desk || !desk->is_busy)
		return;
	wait_for(&desk->ended);
	desk->is_busy = false;
	tell_findings(scribe->timeline, desk->findings);
}

void scribe_fini(struct scribe *scribe)
{
	AUTO_FREE struct scribe_desk *desk = scribe->desk;
	vector_fini(&scribe->queued);
	if (!desk)
		return;
	sem_post(&desk->begun);
	pthread_join(desk->thread, NULL);
	vector_fini(&desk->batch);
}
