#include "session/drain.h"

#include "base/map.h"
#include "ring/hub.h"
#include "ring/tick_map.h"
#include "ring/ticks.h"
#include "session/plan.h"

#define TWIN_LIMIT 4096

/* One ring and its stream. */
struct feed {
	struct ring_reader reader;
	struct stream_writer *stream; /* NULL until there is something to write */
	struct tick_line line;
	uint64_t floor_ns;     /* nothing in the stream may be dated earlier */
	uint64_t counted_lost; /* how much of the ring's count is in the stream */
	uint32_t cpu;
	bool is_drained;
	_Alignas(8) uint8_t identity[IDENTITY_BYTES_LIMIT];
	uint8_t contexts[CONTEXT_BYTES_LIMIT + 16];
};

struct drain {
	struct drain_settings settings;
	struct arena *arena;
	uint32_t channel_id;
	uint32_t caller_size;
	struct plan **plans; /* by class id; mostly untouched pages */
	struct map twin_ids;
	VECTOR(struct feed) feeds;
	uint32_t *streams_per_cpu;
	uint64_t counted_unplaced;
	bool is_last_pass;
	struct tick_map ticks;
};

enum progress {
	READ,
	HELD_BACK,
	CORRUPT,
};

struct drain *drain_new(const struct drain_settings *settings)
{
	struct drain *drain = NEW(struct drain);
	drain->settings = *settings;
	drain->arena = arena_new();
	drain->channel_id = trace_writer_add_channel(settings->trace, settings->contexts.fields,
						     settings->contexts.count);
	drain->caller_size =
		settings->contexts.channel_flags & CHANNEL_WITH_CALLER ? CALLER_SIZE : 0;
	drain->plans = xcalloc(settings->class_limit, sizeof(*drain->plans));
	drain->streams_per_cpu = ARENA_ARRAY(drain->arena, uint32_t, settings->cpu_count);
	if (settings->uses_tsc)
		tick_map_calibrate(&drain->ticks);
	return drain;
}

void drain_free(struct drain *drain)
{
	if (!drain)
		return;
	vector_foreach(feed, &drain->feeds)
		stream_writer_free(feed->stream);
	vector_fini(&drain->feeds);
	map_fini(&drain->twin_ids);
	free(drain->plans);
	arena_free(drain->arena);
	free(drain);
}

void drain_add_ring(struct drain *drain, struct ring_reader reader, uint32_t cpu)
{
	vector_push(&drain->feeds,
		    (struct feed){ .reader = reader, .cpu = cpu, .floor_ns = monotonic_ns() });
}

static COLD struct plan *learn_class(struct drain *drain, uint32_t class_id)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct drain_settings *settings = &drain->settings;
	struct event_type type;
	if (class_id >= settings->class_limit ||
	    !settings->describe(settings->owner, scratch, class_id, &type))
		return NULL;
	uint32_t event_id =
		trace_writer_add_event(settings->trace, drain->channel_id, &type.schema);
	return drain->plans[class_id] = plan_new(drain->arena, &type, event_id);
}

/*
 * For an empty string, babeltrace2 2.0 prints what that field held in an earlier event of the
 * class. So events with empty strings go in a twin of their class, in which those are always empty.
 */
static NOINLINE uint32_t twin_id(struct drain *drain, const struct plan *plan, uint32_t empty_texts)
{
	uint32_t key[] = { plan->event_id, empty_texts };
	uintptr_t id = (uintptr_t)map_get(&drain->twin_ids, key, sizeof(key));
	if (id || drain->twin_ids.count == TWIN_LIMIT)
		return id ?: plan->event_id;
	id = trace_writer_add_twin(drain->settings.trace, drain->channel_id, plan->event_id);
	map_put(&drain->twin_ids, key, sizeof(key), (void *)id);
	return id;
}

static ALWAYS_INLINE struct plan *plan_for(struct drain *drain, uint32_t class_id)
{
	struct plan *plan = class_id < drain->settings.class_limit ? drain->plans[class_id] : NULL;
	return likely(plan) ? plan : learn_class(drain, class_id);
}

void drain_declare(struct drain *drain, uint32_t class_id)
{
	plan_for(drain, class_id);
}

/* A CPU's first stream has its number, as in LTTng. More are needed only for portable writers. */
static struct stream_writer *stream_of(struct drain *drain, struct feed *feed)
{
	const struct drain_settings *settings = &drain->settings;
	if (!feed->stream) {
		uint32_t number =
			feed->cpu + settings->cpu_count * drain->streams_per_cpu[feed->cpu]++;
		feed->stream = stream_writer_new(settings->trace, drain->channel_id,
						 settings->channel_name, number);
	}
	stream_writer_set_cpu(feed->stream, feed->cpu);
	return feed->stream;
}

static void add_loss(struct drain *drain, struct feed *feed, uint64_t count, uint64_t until_ns)
{
	until_ns = MAX(until_ns, feed->floor_ns);
	stream_writer_add_loss(stream_of(drain, feed), count, feed->floor_ns, until_ns);
	feed->floor_ns = until_ns;
}

static void count_ring_loss(struct drain *drain, struct feed *feed, uint64_t total,
			    uint64_t until_ns)
{
	if (total > feed->counted_lost) {
		add_loss(drain, feed, total - feed->counted_lost, until_ns);
		feed->counted_lost = total;
	}
}

static COLD struct tick_line find_line(struct drain *drain, uint64_t time)
{
	if (!drain->settings.uses_tsc) {
		uint64_t now = monotonic_ns();
		return time < now ? tick_line_identity(now)
				  : (struct tick_line){ .start = { time, now } };
	}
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

static ALWAYS_INLINE struct record read_header(const uint8_t *at)
{
	return *(const volatile struct record *)at;
}

/* `rest` counts the bytes from the announcement to the end of what is committed. */
static NOINLINE enum progress read_announcement(struct drain *drain, struct feed *feed,
						const uint8_t *at, size_t size, size_t rest)
{
	struct announcement announcement;
	if (size < sizeof(announcement) || size - sizeof(announcement) > sizeof(feed->identity))
		return CORRUPT;
	memcpy(&announcement, at, sizeof(announcement));
	if (announcement.cpu >= drain->settings.cpu_count)
		return CORRUPT;
	memcpy(feed->identity, at + sizeof(announcement), size - sizeof(announcement));
	context_set_render(&drain->settings.contexts, feed->identity, feed->contexts);
	feed->cpu = announcement.cpu;
	stream_of(drain, feed);

	if (announcement.lost > feed->counted_lost) {
		struct record next = RECORD_STEP(size) < rest ? read_header(at + RECORD_STEP(size))
							      : (struct record){ 0 };
		count_ring_loss(drain, feed, announcement.lost,
				next.class_id >= RECORD_FIRST_CLASS
					? time_to_ns(drain, feed, next.time)
					: 0);
	}
	return READ;
}

static ALWAYS_INLINE bool write_event(struct drain *drain, struct feed *feed, struct plan *plan,
				      uint64_t time_ns, const uint8_t *body, size_t body_size)
{
	const struct context_set *contexts = &drain->settings.contexts;
	const uint8_t *slots = body + drain->caller_size;
	if (unlikely(body_size < drain->caller_size + plan->slots_size))
		return false;
	struct plan_tally tally = { 0 };
	if (unlikely(plan->has_filling)) {
		tally.filling = plan_filling(plan, slots);
		if (tally.filling >> feed->reader.subbuf_shift)
			return false;
	}

	uint8_t *start = stream_writer_begin_event(feed->stream, plan->event_id, time_ns,
						   contexts->size + body_size + tally.filling);
	uint8_t *end = copy_loosely(start, feed->contexts, contexts->size);
	if (unlikely(drain->caller_size))
		memcpy(start + contexts->caller_offset, body, CALLER_SIZE);
	end = plan_run(plan, end, slots, body_size - drain->caller_size, &tally);
	if (unlikely(!end))
		return false;
	if (unlikely(tally.empty_texts))
		stream_writer_change_id(feed->stream, twin_id(drain, plan, tally.empty_texts));
	stream_writer_end_event(feed->stream, end, time_ns);
	feed->floor_ns = time_ns;
	return true;
}

static COLD enum progress mend_event(struct drain *drain, struct feed *feed, struct record header,
				     const uint8_t *body)
{
	const struct drain_settings *settings = &drain->settings;
	struct plan *plan = plan_for(drain, header.class_id);
	uint64_t head, time_ns = time_to_ns(drain, feed, header.time);
	// A packet may already have been opened at this time.
	feed->floor_ns = time_ns;
	bool is_half_full = ring_reader_head(&feed->reader, &head) == HEAD_READY &&
			    (head - feed->reader.position) >>
				    (feed->reader.subbuf_shift + feed->reader.count_shift - 1);
	struct damaged_record record = {
		.class_id = header.class_id,
		.time = header.time,
		.identity = feed->identity,
		.body = body,
		.body_size = header.size - sizeof(header),
		.can_wait = !drain->is_last_pass && !is_half_full,
	};
	enum mending mending = plan && settings->mend ? settings->mend(settings->owner, &record)
						      : MENDING_IMPOSSIBLE;
	if (mending == MENDING_LATER)
		return HELD_BACK;
	if (mending == MENDING_IMPOSSIBLE ||
	    !write_event(drain, feed, plan, time_ns, record.body, record.body_size)) {
		add_loss(drain, feed, 1, time_ns);
	}
	return READ;
}

/* Leaves in *size how many of the bytes are done with. */
static enum progress read_records(struct drain *drain, struct feed *feed, const uint8_t *start,
				  size_t *size)
{
	for (const uint8_t *at = start, *end = start + *size; at < end;) {
		struct record header = read_header(at);
		if (unlikely(header.class_id == RECORD_PADDING))
			break;
		if (unlikely(header.size < sizeof(header) ||
			     RECORD_STEP(header.size) > (size_t)(end - at)))
			return CORRUPT;

		const uint8_t *body = at + sizeof(header);
		struct plan *plan;
		if (unlikely(header.class_id == RECORD_ANNOUNCEMENT)) {
			if (read_announcement(drain, feed, at, header.size, end - at) == CORRUPT)
				return CORRUPT;
		} else if (unlikely(!feed->stream)) {
			return CORRUPT;
		} else if (unlikely(!(plan = plan_for(drain, header.class_id)) ||
				    !write_event(drain, feed, plan,
						 time_to_ns(drain, feed, header.time), body,
						 header.size - sizeof(header)))) {
			if (mend_event(drain, feed, header, body) == HELD_BACK) {
				*size = at - start;
				return HELD_BACK;
			}
		}
		at += RECORD_STEP(header.size);
	}
	return READ;
}

static void warn_of_corruption(struct drain *drain, const struct feed *feed)
{
	folder_warn(
		drain->settings.folder,
		"a program wrote over the buffers of CPU %u; an unknown number of events is missing",
		feed->cpu);
}

static enum progress read_ring(struct drain *drain, struct feed *feed)
{
	uint64_t head;
	enum head_state state = ring_reader_head(&feed->reader, &head);
	if (state == HEAD_CORRUPT)
		warn_of_corruption(drain, feed);
	if (state != HEAD_READY)
		return state == HEAD_BUSY ? HELD_BACK : CORRUPT;

	while (feed->reader.position < head) {
		size_t size;
		const uint8_t *bytes = ring_reader_peek(&feed->reader, head, &size);
		enum progress progress = read_records(drain, feed, bytes, &size);
		ring_reader_advance(&feed->reader, size);
		if (progress == CORRUPT)
			warn_of_corruption(drain, feed);
		if (progress == HELD_BACK)
			return HELD_BACK;
	}
	return READ;
}

void drain_read(struct drain *drain, bool is_last, struct drain_pass *pass)
{
	drain->is_last_pass = is_last;
	// Even with nothing to read, or the next event would be interpolated across a long silence.
	if (drain->settings.uses_tsc)
		tick_map_calibrate(&drain->ticks);
	vector_foreach(feed, &drain->feeds) {
		uint64_t before = feed->reader.position;
		feed->is_drained = read_ring(drain, feed) != HELD_BACK;
		pass->was_held_back |= !feed->is_drained;
		pass->bytes += feed->reader.position - before;
	}
}

/* A ring that has filled again since it was read will announce its loss in the right place. */
static bool has_backlog(const struct feed *feed)
{
	uint64_t head;
	return ring_reader_head(&feed->reader, &head) == HEAD_READY &&
	       (head - feed->reader.position) >> feed->reader.subbuf_shift;
}

void drain_flush(struct drain *drain, uint64_t complete_ns, uint64_t unplaced_lost)
{
	if (unplaced_lost > drain->counted_unplaced) {
		add_loss(drain, &drain->feeds.items[0], unplaced_lost - drain->counted_unplaced,
			 complete_ns);
		drain->counted_unplaced = unplaced_lost;
	}
	vector_foreach(feed, &drain->feeds) {
		uint64_t lost = __atomic_load_n(&feed->reader.ring->lost, __ATOMIC_RELAXED);
		if (drain->is_last_pass || (feed->is_drained && !has_backlog(feed)))
			count_ring_loss(drain, feed, lost, complete_ns);
		feed->floor_ns = MAX(feed->floor_ns, complete_ns);
		if (feed->stream)
			stream_writer_flush(feed->stream);
	}
	trace_writer_flush(drain->settings.trace);
}

struct drain_totals drain_totals(const struct drain *drain)
{
	struct drain_totals totals = { 0 };
	vector_foreach(feed, &drain->feeds) {
		if (feed->stream) {
			totals.events += feed->stream->written_events;
			totals.lost += feed->stream->packet.events_discarded;
			totals.bytes += feed->stream->file_size;
		}
	}
	return totals;
}
