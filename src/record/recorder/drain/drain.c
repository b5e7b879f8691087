/* Which bytes of a drain's rings are read, and when. feed.c turns them into events. */
#include "base/os/clock.h"
#include "record/recorder/drain/feed.h"

#define INJECTED_SIZE_SHIFT 20
#define HEAD_WAIT_TRIES 1000
#define UNSAVED_SHARE 16

static void set_window(struct drain *drain, uint64_t begin_ns, uint64_t end_ns)
{
	drain->begin_ns = begin_ns;
	drain->end_ns = end_ns ?: UINT64_MAX;
	drain->inspects_events =
		drain->is_filtering || drain->settings.session->watch || begin_ns || end_ns;
}

struct drain *drain_new(const struct drain_settings *settings)
{
	struct drain *drain = NEW(struct drain);
	drain->settings = *settings;
	drain->arena = arena_new();
	drain->channel_id = trace_writer_add_channel(settings->trace, settings->contexts.fields,
						     settings->contexts.count);
	drain->steps_by_class = xcalloc(settings->class_limit, sizeof(*drain->steps_by_class));
	drain->streams_per_cpu = ARENA_ARRAY(drain->arena, uint32_t, settings->cpu_count);
	// A spool or a snapshot is read at once.
	if (settings->session->mode == MODE_NORMAL && !settings->session->spool_size)
		trace_writer_spare_cache(settings->trace);
	drain->injected.reader.subbuf_shift = INJECTED_SIZE_SHIFT;
	set_window(drain, 0, 0);
	drain_calibrate(drain);
	return drain;
}

void drain_free(struct drain *drain)
{
	if (!drain)
		return;
	vector_foreach(feed, &drain->feeds)
		stream_writer_free(feed->stream);
	stream_writer_free(drain->injected.stream);
	vector_fini(&drain->feeds);
	vector_fini(&drain->waiting);
	map_fini(&drain->duplicate_ids);
	free(drain->steps_by_class);
	arena_free(drain->arena);
	free(drain);
}

void drain_add_ring(struct drain *drain, struct ring_reader reader, uint32_t cpu)
{
	reader.keeps_subbufs = drain->settings.is_recoverable;
	reader.is_overwritten = drain->settings.channel->overwrites;
	vector_push(&drain->feeds, (struct feed){ .reader = reader, .cpu = cpu });
}

void drain_resume(struct drain *drain, const char *old_trace, bool may_repair)
{
	vector_foreach(feed, &drain->feeds) {
		struct stream_bookmark saved = stream_journal_settle(
			feed_journal(feed), old_trace, drain->settings.channel->name, may_repair);
		feed->resume_position = saved.position;
		feed->reader.keeps_subbufs = true; // so that the ring can be read again
		// The first stream also counts losses that had no ring. Only their sum matters.
		feed->counted_lost = MIN(saved.lost, feed->reader.ring->lost);
		drain->counted_unplaced += saved.lost - feed->counted_lost;
		// From the start of the sub-buffer, to learn who was writing.
		feed->reader.position = saved.position >> feed->reader.subbuf_shift
								  << feed->reader.subbuf_shift;
	}
}

void drain_set_filtering(struct drain *drain, bool is_on)
{
	drain->is_filtering = is_on;
	set_window(drain, drain->begin_ns, 0);
}

void drain_inject(struct drain *drain, const struct raw_event *event)
{
	// The copy steps read in whole words, and so past the end.
	AUTO_FREE uint8_t *body = xcalloc(1, event->body_size + STREAM_WRITER_SLACK);
	struct raw_event dated = *event;
	dated.body = memcpy(body, event->body, event->body_size);
	dated.time = drain->injection_ns ?: monotonic_ns();
	drain->injected.contexts_size = context_set_render(
		&drain->settings.contexts, event->identity, drain->injected.contexts);
	feed_write(drain, &drain->injected, &dated);
}

void drain_calibrate(struct drain *drain)
{
	if (drain->settings.uses_ticks)
		tick_map_calibrate(&drain->ticks);
}

struct tick_map *drain_ticks(struct drain *drain)
{
	return &drain->ticks;
}

static void warn_of_corruption(struct drain *drain, const struct feed *feed)
{
	HOLD(&drain_lock);
	folder_warn(
		drain->settings.folder,
		"a program wrote over the buffers of CPU %u; an unknown number of events is missing",
		feed->cpu);
}

/* Returns the time up to which the file has what the stream was given. */
static uint64_t save(struct feed *feed)
{
	if (!feed->stream)
		return UINT64_MAX;
	stream_writer_flush(feed->stream);
	return write_behind_oldest_ns(feed->stream->behind) - 1;
}

/* False if writers have come round and replaced what was to be read; reading then skips ahead. */
static bool is_intact(struct drain *drain, struct feed *feed)
{
	struct ring_reader *reader = &feed->reader;
	uint64_t oldest = ring_reader_oldest(reader);
	if (reader->position >= oldest)
		return true;
	uint64_t skipped =
		(oldest >> reader->subbuf_shift) - (reader->position >> reader->subbuf_shift);
	stream_writer_skip_packets(feed_stream(drain, feed), skipped, feed->floor_ns);
	reader->position = oldest;
	HOLD(&drain_lock);
	folder_warn(drain->settings.folder,
		    "channel %s overwrote events before they were saved, and cannot count them",
		    drain->settings.channel->name);
	return false;
}

/* A sub-buffer is handed back only once its events are in the files, in case we die. */
static void release_saved(struct feed *feed)
{
	ring_reader_release(&feed->reader,
			    feed->stream ? feed->stream->file.saved_position : UINT64_MAX);
}

/* A busy stream gathers several for each write, if its ring can spare them. */
static void save_subbuf(struct feed *feed)
{
	const struct ring_reader *reader = &feed->reader;
	struct stream_writer *stream = feed->stream;
	uint64_t spared = (1ULL << (reader->subbuf_shift + reader->count_shift)) / UNSAVED_SHARE;
	if (stream) {
		stream->bookmark.position = reader->position;
		if (!stream->block->is_huge ||
		    reader->position - stream->flushed_position >= spared)
			stream_writer_flush(stream);
	}
	release_saved(feed);
}

static enum feed_progress read_subbuf(struct drain *drain, struct feed *feed, uint64_t head)
{
	struct ring_reader *reader = &feed->reader;
	size_t size;
	const uint8_t *bytes = ring_reader_peek(reader, head, &size);
	AUTO_FREE uint8_t *copy = NULL;
	if (reader->is_overwritten) {
		copy = xmalloc(size + SUBBUF_RESERVE);
		bytes = memcpy(copy, bytes, size);
		if (!is_intact(drain, feed))
			return FEED_READ;
	}
	enum feed_progress progress = feed_read(drain, feed, bytes, reader->position, &size);
	ring_reader_advance(reader, size);
	if (drain->settings.is_recoverable && size &&
	    !(reader->position % (1ULL << reader->subbuf_shift)))
		save_subbuf(feed);
	return progress;
}

static bool read_ring(struct drain *drain, struct feed *feed)
{
	uint64_t head;
	enum head_state state = ring_reader_head(&feed->reader, &head);
	if (state == HEAD_CORRUPT)
		warn_of_corruption(drain, feed);
	if (state != HEAD_READY)
		return state != HEAD_BUSY;

	while (feed->reader.position < head) {
		enum feed_progress progress = read_subbuf(drain, feed, head);
		if (progress == FEED_CORRUPT)
			warn_of_corruption(drain, feed);
		if (progress == FEED_HELD_BACK)
			return false;
	}
	return true;
}

struct drain_backlog drain_survey(struct drain *drain, bool is_last)
{
	struct drain_backlog backlog = { 0 };
	vector_foreach(feed, &drain->waiting)
		(*feed)->is_held_back = false;
	drain->claimed = drain->waiting.count = 0;
	drain->is_last_pass = is_last;
	vector_foreach(feed, &drain->feeds) {
		const struct ring_reader *reader = &feed->reader;
		if (drain->settings.is_recoverable && feed->stream) {
			backlog.awaits_disk |=
				write_behind_oldest_ns(feed->stream->behind) != UINT64_MAX;
			release_saved(feed);
		}
		uint64_t head;
		bool is_ready = ring_reader_head(reader, &head) == HEAD_READY;
		if (is_ready && head == reader->position)
			continue;
		uint32_t ring_shift = reader->subbuf_shift + reader->count_shift;
		uint64_t bytes = is_ready ? MIN(head - reader->position, 1ULL << ring_shift) : 0;
		uint32_t permille = bytes * 1000 >> ring_shift;
		vector_push(&drain->waiting, feed);
		backlog.bytes += bytes;
		backlog.rings++;
		backlog.pressed_rings += permille >= PRESSED_PERMILLE;
		backlog.fullest_permille = MAX(backlog.fullest_permille, permille);
	}
	return backlog;
}

void drain_read(struct drain *drain)
{
	for (size_t i; (i = drain->claimed++) < drain->waiting.count;)
		drain->waiting.items[i]->is_held_back = !read_ring(drain, drain->waiting.items[i]);
}

bool drain_is_held_back(const struct drain *drain)
{
	vector_foreach(feed, &drain->waiting)
		if ((*feed)->is_held_back)
			return true;
	return false;
}

void drain_pass(struct drain *drain, bool is_last)
{
	drain_survey(drain, is_last);
	drain_read(drain);
}

/* A ring that has filled again since it was read will announce its loss in the right place. */
static bool has_backlog(const struct feed *feed)
{
	uint64_t head;
	return ring_reader_head(&feed->reader, &head) == HEAD_READY &&
	       (head - feed->reader.position) >> feed->reader.subbuf_shift;
}

uint64_t drain_flush(struct drain *drain, uint64_t complete_ns, uint64_t unplaced_lost)
{
	uint64_t written_ns = complete_ns;
	if (complete_ns && unplaced_lost > drain->counted_unplaced) {
		struct feed *first = drain->feeds.items;
		feed_add_loss(drain, first, unplaced_lost - drain->counted_unplaced, complete_ns);
		first->stream->bookmark.lost += unplaced_lost - drain->counted_unplaced;
		drain->counted_unplaced = unplaced_lost;
	}
	vector_foreach(feed, &drain->feeds) {
		uint64_t lost = __atomic_load_n(&feed->reader.ring->lost, __ATOMIC_RELAXED);
		if (complete_ns &&
		    (drain->is_last_pass || (!feed->is_held_back && !has_backlog(feed))))
			feed_count_loss(drain, feed, lost, complete_ns);
		// A loss that is yet to be written began at the floor, which must stay there till
		// then.
		if (lost > feed->counted_lost)
			written_ns = MIN(written_ns, feed->floor_ns);
		else
			feed->floor_ns = MAX(feed->floor_ns, complete_ns);
		written_ns = MIN(written_ns, save(feed));
	}
	written_ns = MIN(written_ns, save(&drain->injected));
	drain->injection_ns = 0;
	trace_writer_flush(drain->settings.trace);
	return written_ns;
}

void drain_wait(struct drain *drain)
{
	vector_foreach(feed, &drain->feeds)
		if (feed->stream)
			write_behind_wait(feed->stream->behind);
	if (drain->injected.stream)
		write_behind_wait(drain->injected.stream->behind);
}

void drain_restart_files(struct drain *drain)
{
	vector_foreach(feed, &drain->feeds)
		if (feed->stream)
			stream_writer_restart(feed->stream);
	if (drain->injected.stream)
		stream_writer_restart(drain->injected.stream);
}

void drain_skip(struct drain *drain)
{
	drain->cleared_ns = monotonic_ns();
}

/* Copies first, since writers are faster than we are. Returns the position that it read from. */
static uint64_t copy_ring(struct drain *drain, struct feed *feed, uint64_t size_limit)
{
	struct ring_reader reader = feed->reader;
	uint64_t head, subbuf_size = 1ULL << reader.subbuf_shift;
	enum head_state state;
	for (int tries = 0;
	     (state = ring_reader_head(&reader, &head)) == HEAD_BUSY && tries < HEAD_WAIT_TRIES;
	     tries++)
		usleep(100);
	if (state != HEAD_READY) {
		warn_of_corruption(drain, feed);
		return 0;
	}

	// The newest sub-buffer is always taken.
	uint64_t wanted = MIN(head, MAX(MIN(size_limit, subbuf_size << reader.count_shift), 1));
	uint64_t first = MIN(ALIGN_UP(head - wanted, subbuf_size), head & -subbuf_size),
		 sound = first;
	AUTO_FREE uint8_t *copy = xmalloc(head - first + SUBBUF_RESERVE);
	for (reader.position = first; reader.position < head; reader.position += subbuf_size) {
		size_t size;
		const uint8_t *bytes = ring_reader_peek(&reader, head, &size);
		memcpy(copy + (reader.position - first), bytes, size);
		if (reader.position < ring_reader_oldest(&reader))
			sound = reader.position + subbuf_size;
	}

	for (uint64_t position = sound; position < head; position += subbuf_size) {
		size_t size = MIN(subbuf_size, head - position);
		if (feed_read(drain, feed, copy + (position - first), position, &size) ==
		    FEED_CORRUPT)
			warn_of_corruption(drain, feed);
	}
	return sound;
}

bool drain_copy(struct drain *drain, const struct drain_window *window)
{
	bool is_whole = true;
	uint64_t begin_ns = MAX(window->begin_ns, drain->cleared_ns);
	drain_restart_files(drain);
	drain->is_last_pass = true;
	set_window(drain, begin_ns ?: 1, window->end_ns);
	drain->injection_ns = MIN(monotonic_ns(), drain->end_ns);
	drain->injected.floor_ns = drain->counted_unplaced = 0;
	vector_foreach(feed, &drain->feeds) {
		feed->floor_ns = feed->first_ns = feed->counted_lost = feed->total_lost = 0;
		feed->line = (struct tick_line){ 0 };
		feed->ignores_past_loss =
			feed->reader.ring->head && ring_reader_oldest(&feed->reader);
		feed->reaches_window = false;
		if (copy_ring(drain, feed, window->bytes_per_ring ?: UINT64_MAX) &&
		    !feed->reaches_window)
			is_whole = false;
		if (feed->first_ns)
			drain->injection_ns = MIN(drain->injection_ns, feed->first_ns - 1);
	}
	return is_whole;
}

size_t drain_rings_in_use(const struct drain *drain)
{
	size_t count = 0;
	vector_foreach(feed, &drain->feeds)
		count += __atomic_load_n(&feed->reader.ring->head, __ATOMIC_RELAXED) != 0;
	return count;
}

static void add_totals(struct drain_totals *totals, const struct feed *feed)
{
	totals->lost += feed->total_lost;
	if (feed->stream) {
		totals->events += feed->stream->file.written_events;
		totals->bytes += feed->stream->file.written_bytes;
	}
}

struct drain_totals drain_totals(const struct drain *drain)
{
	struct drain_totals totals = { .unplaced_lost = drain->counted_unplaced };
	vector_foreach(feed, &drain->feeds)
		add_totals(&totals, feed);
	add_totals(&totals, &drain->injected);
	return totals;
}
