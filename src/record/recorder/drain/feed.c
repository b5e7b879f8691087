#include "record/recorder/drain/feed.h"

#include "base/os/clock.h"
#include "record/recorder/drain/copy_steps.h"

#define DUPLICATE_CLASS_LIMIT 4096
#define ROOMY_RING_SHIFT 25
#define PREFETCH_DISTANCE 2048

pthread_mutex_t drain_lock = PTHREAD_MUTEX_INITIALIZER;

static COLD struct copy_steps *learn_class(struct drain *drain, uint32_t class_id)
{
	const struct drain_settings *settings = &drain->settings;
	if (class_id >= settings->class_limit)
		return NULL;
	HOLD(&drain_lock);
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct event_type type;
	if (!drain->steps_by_class[class_id] &&
	    settings->describe(settings->owner, scratch, class_id, &type)) {
		uint32_t event_id =
			trace_writer_add_event(settings->trace, drain->channel_id, &type.schema);
		// Pairs with the acquire in steps_for().
		__atomic_store_n(&drain->steps_by_class[class_id],
				 copy_steps_new(drain->arena, &type, event_id,
						settings->channel->domain == DOMAIN_KERNEL),
				 __ATOMIC_RELEASE);
	}
	return drain->steps_by_class[class_id];
}

static ALWAYS_INLINE struct copy_steps *steps_for(struct drain *drain, uint32_t class_id)
{
	struct copy_steps *steps =
		class_id < drain->settings.class_limit
			? __atomic_load_n(&drain->steps_by_class[class_id], __ATOMIC_ACQUIRE)
			: NULL;
	return likely(steps) ? steps : learn_class(drain, class_id);
}

void drain_declare(struct drain *drain, uint32_t class_id)
{
	steps_for(drain, class_id);
}

/*
 * For an empty string, babeltrace2 2.0 prints what that field held in an earlier event of the
 * class. So an event with empty strings gets a duplicate of its class, in which those fields are
 * always empty.
 */
static uint32_t declare_duplicate(struct drain *drain, uint32_t event_id, uint32_t empty_texts)
{
	HOLD(&drain_lock);
	uint32_t key[] = { event_id, empty_texts };
	uintptr_t id = (uintptr_t)map_get(&drain->duplicate_ids, key, sizeof(key));
	if (id || drain->duplicate_ids.count == DUPLICATE_CLASS_LIMIT)
		return id ?: event_id;
	id = trace_writer_duplicate_event(drain->settings.trace, drain->channel_id, event_id);
	map_put(&drain->duplicate_ids, key, sizeof(key), (void *)id);
	return id;
}

/* A feed remembers a few, so that consumers need not take turns at the lock. */
static NOINLINE uint32_t duplicate_class_id(struct drain *drain, struct feed *feed,
					    uint32_t event_id, uint32_t empty_texts)
{
	struct duplicate_class *known =
		&feed->duplicates[(event_id * 3 + empty_texts) % ARRAY_SIZE(feed->duplicates)];
	if (known->event_id != event_id || known->empty_texts != empty_texts)
		*known =
			(struct duplicate_class){ event_id, empty_texts,
						  declare_duplicate(drain, event_id, empty_texts) };
	return known->id;
}

/* As in LTTng, a CPU's first stream has its number. The next number is that of injected events. */
static uint32_t stream_number(struct drain *drain, const struct feed *feed)
{
	if (feed == &drain->injected)
		return drain->settings.cpu_count;
	HOLD(&drain_lock);
	uint32_t earlier = drain->streams_per_cpu[feed->cpu]++;
	return feed->cpu + drain->settings.cpu_count * (earlier ? earlier + 1 : 0);
}

struct stream_writer *feed_stream(struct drain *drain, struct feed *feed)
{
	const struct channel *channel = drain->settings.channel;
	if (!feed->stream) {
		struct stream_files files = { channel->name, channel->file_size,
					      channel->file_count };
		feed->stream = stream_writer_new(drain->settings.trace, drain->channel_id, files,
						 stream_number(drain, feed));
		if (feed->reader.ring && drain->settings.is_recoverable) {
			feed->stream->file.journal = feed_journal(feed);
			// Nothing but the ring holds events while such a stream waits for the disk.
			feed->stream->is_never_busy |=
				feed->reader.subbuf_shift + feed->reader.count_shift <
					ROOMY_RING_SHIFT ||
				feed->reader.is_overwritten;
		}
	}
	stream_writer_set_cpu(feed->stream, feed->cpu);
	return feed->stream;
}

void feed_add_loss(struct drain *drain, struct feed *feed, uint64_t count, uint64_t until_ns)
{
	until_ns = MAX(until_ns, feed->floor_ns);
	stream_writer_add_loss(feed_stream(drain, feed), count, feed->floor_ns ?: until_ns,
			       until_ns);
	feed->floor_ns = until_ns;
	feed->total_lost += count;
}

void feed_count_loss(struct drain *drain, struct feed *feed, uint64_t total, uint64_t until_ns)
{
	if (total <= feed->counted_lost)
		return;
	if (until_ns >= drain->begin_ns && feed->floor_ns <= drain->end_ns) {
		feed_add_loss(drain, feed, total - feed->counted_lost, until_ns);
		feed->stream->bookmark.lost += total - feed->counted_lost;
	}
	feed->counted_lost = total;
}

static COLD struct tick_line find_line(struct drain *drain, uint64_t time)
{
	if (!drain->settings.uses_ticks) {
		uint64_t now = monotonic_ns();
		return time < now ? tick_line_identity(now)
				  : (struct tick_line){ .start = { time, now } };
	}
	HOLD(&drain_lock);
	if (time >= drain->ticks.points[drain->ticks.count - 1].ticks)
		tick_map_calibrate(&drain->ticks);
	return tick_map_line(&drain->ticks, time);
}

/*
 * A writer that stalls between reading the clock and committing is dated at the floor, which is
 * still a moment inside its call.
 */
static ALWAYS_INLINE uint64_t time_to_ns(struct drain *drain, struct feed *feed, uint64_t time)
{
	if (unlikely(!tick_line_covers(&feed->line, time)))
		feed->line = find_line(drain, time);
	uint64_t ns = tick_line_ns(&feed->line, time);
	return MAX(ns, feed->floor_ns);
}

/* `rest` counts the bytes from the announcement to the end of what is committed. */
static NOINLINE bool read_announcement(struct drain *drain, struct feed *feed, const uint8_t *at,
				       size_t size, size_t rest)
{
	struct announcement announcement;
	if (size < sizeof(announcement) || size - sizeof(announcement) > sizeof(feed->identity))
		return false;
	memcpy(&announcement, at, sizeof(announcement));
	if (announcement.cpu >= drain->settings.cpu_count)
		return false;
	memcpy(feed->identity, at + sizeof(announcement), size - sizeof(announcement));
	feed->contexts_size =
		context_set_render(&drain->settings.contexts, feed->identity, feed->contexts);
	feed->cpu = announcement.cpu;
	feed_stream(drain, feed);

	if (feed->ignores_past_loss)
		feed->counted_lost = announcement.lost;
	feed->ignores_past_loss = false;
	if (announcement.lost > feed->counted_lost) {
		// The loss ended before the next event, if there is one.
		struct record_iterator after =
			record_iterator_over(at + RECORD_STEP(size), rest - RECORD_STEP(size));
		bool has_event =
			record_iterator_next(&after) && after.header.class_id >= RECORD_FIRST_CLASS;
		uint64_t until_ns =
			has_event ? time_to_ns(drain, feed, after.header.time) : feed->floor_ns;
		feed_count_loss(drain, feed, announcement.lost, until_ns ?: monotonic_ns());
	}
	return true;
}

static NOINLINE bool is_wanted(struct drain *drain, struct feed *feed,
			       const struct raw_event *event, uint64_t time_ns)
{
	const struct drain_settings *settings = &drain->settings;
	if (feed == &drain->injected)
		return true;
	if (drain->is_filtering || settings->session->watch) {
		HOLD(&drain_lock);
		if (drain->is_filtering && !settings->filter(settings->owner, event))
			return false;
		if (settings->session->watch)
			settings->session->watch(settings->session->watch_context,
						 settings->channel, time_ns);
	}
	feed->first_ns = feed->first_ns ?: time_ns;
	return true;
}

static ALWAYS_INLINE void end_event(struct drain *drain, struct feed *feed,
				    struct packet_cursor *cursor, const struct copy_steps *steps,
				    const struct copy_state *state, uint8_t *end, uint64_t time_ns)
{
	if (unlikely(state->empty_texts))
		event_header_change_id(cursor->at, duplicate_class_id(drain, feed, steps->event_id,
								      state->empty_texts));
	packet_end_event(cursor, end, time_ns);
}

/* False if the body does not suit the class. */
static bool write_event(struct drain *drain, struct feed *feed, const struct raw_event *event,
			uint64_t time_ns)
{
	const struct context_set *contexts = &drain->settings.contexts;
	const struct copy_steps *steps = steps_for(drain, event->class_id);
	const uint8_t *slots = event->body + contexts->prefix_size;
	if (unlikely(!steps || event->body_size < contexts->prefix_size + steps->slots_size))
		return false;
	struct copy_state state = { 0 };
	if (unlikely(steps->has_padding)) {
		state.padding = copy_steps_padding(steps, slots);
		if (state.padding >> feed->reader.subbuf_shift)
			return false;
	}

	// From here a packet may be open at this time.
	feed->floor_ns = time_ns;
	uint8_t *start =
		stream_writer_begin_event(feed->stream, steps->event_id, time_ns,
					  feed->contexts_size + event->body_size + state.padding);
	uint8_t *end = copy_in_words(start, feed->contexts, feed->contexts_size);
	if (unlikely(contexts->prefix_size))
		context_set_patch(contexts, event->body, start);
	end = copy_steps_run(steps, end, slots, event->body_size - contexts->prefix_size, &state);
	if (unlikely(!end))
		return false;
	if (unlikely(drain->inspects_events) &&
	    !is_wanted(drain, feed, &(struct raw_event[]){ *event }[0], time_ns))
		return true;
	end_event(drain, feed, &feed->stream->cursor, steps, &state, end, time_ns);
	return true;
}

void feed_write(struct drain *drain, struct feed *feed, const struct raw_event *event)
{
	uint64_t time_ns = MAX(event->time, feed->floor_ns);
	feed_stream(drain, feed);
	if (!write_event(drain, feed, event, time_ns))
		feed_add_loss(drain, feed, 1, time_ns);
}

static bool is_half_full(const struct ring_reader *reader)
{
	uint64_t head;
	return ring_reader_head(reader, &head) == HEAD_READY &&
	       (head - reader->position) >> (reader->subbuf_shift + reader->count_shift - 1);
}

/* False if the ring must be held back. The new body is the hook's, so it is copied at once. */
static COLD bool repair_event(struct drain *drain, struct feed *feed, struct raw_event event,
			      uint64_t time_ns)
{
	const struct drain_settings *settings = &drain->settings;
	enum repair_outcome outcome = REPAIR_IMPOSSIBLE;
	AUTO_FREE uint8_t *body = NULL;
	if (settings->repair && steps_for(drain, event.class_id)) {
		HOLD(&drain_lock);
		outcome = settings->repair(settings->owner, &event,
					   !drain->is_last_pass && !is_half_full(&feed->reader));
		body = xcalloc(1, event.body_size + STREAM_WRITER_SLACK);
		event.body = memcpy(body, event.body, event.body_size);
	}
	if (outcome == REPAIR_IMPOSSIBLE ||
	    (outcome == REPAIR_DONE && !write_event(drain, feed, &event, time_ns)))
		feed_add_loss(drain, feed, 1, time_ns);
	return outcome != REPAIR_LATER;
}

static ALWAYS_INLINE bool read_event(struct drain *drain, struct feed *feed, struct record header,
				     const uint8_t *at)
{
	struct raw_event event = {
		.class_id = header.class_id,
		.cpu = feed->cpu,
		.time = header.time,
		.identity = feed->identity,
		.body = at + sizeof(header),
		.body_size = header.size - sizeof(header),
	};
	uint64_t time_ns = time_to_ns(drain, feed, header.time);
	if (unlikely(drain->inspects_events) &&
	    (time_ns < drain->begin_ns || time_ns > drain->end_ns)) {
		if (time_ns > drain->end_ns)
			feed->floor_ns = time_ns;
		else
			feed->reaches_window = true;
		return true;
	}
	return likely(write_event(drain, feed, &event, time_ns)) ||
	       repair_event(drain, feed, event, time_ns);
}

/*
 * Nearly every event goes this way, which keeps its state in registers. It stops before a record
 * that needs anything more, such as a new class, packet or tick line, and returns where that is.
 */
static NOINLINE const uint8_t *read_usual_events(struct drain *drain, struct feed *feed,
						 const uint8_t *next, const uint8_t *end)
{
	struct record_iterator records = record_iterator_over(next, end - next);
	struct packet_cursor cursor = feed->stream->cursor;
	const struct tick_line line = feed->line;
	struct copy_steps *const *steps_by_class = drain->steps_by_class;
	const size_t contexts_size = feed->contexts_size;
	const uint32_t class_limit = drain->settings.class_limit;
	if (cursor.last_ns != feed->floor_ns)
		return next;

	for (; record_iterator_next(&records); next = records.next) {
		// The ring is in another CPU's cache, or in none.
		__builtin_prefetch(next + PREFETCH_DISTANCE);
		struct record header = records.header;
		size_t body_size = header.size - sizeof(header);
		if (unlikely(header.class_id >= class_limit ||
			     !tick_line_covers(&line, header.time)))
			break;
		const struct copy_steps *steps =
			__atomic_load_n(&steps_by_class[header.class_id], __ATOMIC_ACQUIRE);
		uint64_t time_ns = MAX(tick_line_ns(&line, header.time), cursor.last_ns);
		if (unlikely(!steps || body_size < steps->slots_size || steps->has_padding ||
			     !packet_takes_compact(&cursor, steps->event_id, time_ns,
						   contexts_size + body_size)))
			break;
		uint8_t *to = packet_begin_compact(&cursor, steps->event_id, time_ns);
		to = copy_in_words(to, feed->contexts, contexts_size);
		if (likely(steps->is_short)) {
			packet_end_event(&cursor,
					 copy_short_steps(steps, to, next + sizeof(header)),
					 time_ns);
			continue;
		}
		struct copy_state state = { 0 };
		to = copy_steps_run(steps, to, next + sizeof(header), body_size, &state);
		if (unlikely(!to))
			break;
		end_event(drain, feed, &cursor, steps, &state, to, time_ns);
	}
	feed->stream->cursor = cursor;
	feed->floor_ns = cursor.last_ns;
	return next;
}

enum feed_progress feed_read(struct drain *drain, struct feed *feed, const uint8_t *bytes,
			     uint64_t position, size_t *size)
{
	struct record_iterator records = record_iterator_over(bytes, *size);
	bool may_be_usual = !drain->inspects_events && !drain->settings.contexts.prefix_size &&
			    position >= feed->resume_position;
	while (record_iterator_next(&records)) {
		const uint8_t *at = records.record;
		if (unlikely(records.header.class_id == RECORD_ANNOUNCEMENT)) {
			if (!read_announcement(drain, feed, at, records.header.size,
					       records.end - at))
				return FEED_CORRUPT;
		} else if (unlikely(!feed->stream)) {
			return FEED_CORRUPT;
		} else if (position + (at - bytes) >= feed->resume_position &&
			   !read_event(drain, feed, records.header, at)) {
			*size = at - bytes;
			return FEED_HELD_BACK;
		}
		if (may_be_usual)
			records.next = read_usual_events(drain, feed, records.next, records.end);
		feed->stream->bookmark.position = position + (records.next - bytes);
	}
	return records.is_corrupt ? FEED_CORRUPT : FEED_READ;
}
