/*
 * The export to Perfetto's protobuf format: track events for slices, instants and counters, and
 * ftrace's events for scheduling. A track is one row in Perfetto's viewer. Its reader sorts packets
 * by time, so we write each slice when it ends.
 */
#include "analysis/export/perfetto_fields.h"
#include "analysis/export/protobuf.h"
#include "analysis/export/viewer.h"
#include "base/hash.h"
#include "base/id_map.h"
#include "print/json.h"

/* These bound memory. Past them tracks are forgotten, and described anew when needed. */
#define MAX_KNOWN_TRACKS 100000
#define MAX_ASYNC_TRACKS 1000

/*
 * The most spans that nest on one track. Perfetto drops a slice that is 512 deep, and its end then
 * closes another. The margin is for a system call and an instant on top.
 */
#define TRACK_DEPTH 500

enum track_kind {
	PROCESS_TRACK,
	THREAD_TRACK,
	FUNCTION_TRACK,
	ASYNC_TRACK,
	COUNTER_TRACK,
	DEEP_TRACK,
};

/* Slices of one track must nest, so spans that overlap are spread over tracks of one name. */
struct async_track {
	uint64_t uuid;
	int64_t end_ns;
};

typedef VECTOR(struct async_track) async_track_vector;

/* The first slice inside the open one at some depth. */
struct first_child {
	int64_t begin_ns, written_ns;
};

/* Of a thread's nested spans, the last to end at each depth, the outermost first. */
struct ended_span {
	uint32_t depth;
	int64_t end_ns;
};

typedef VECTOR(struct ended_span) ended_span_vector;

struct perfetto {
	struct viewer viewer;
	struct sink *sink;
	int64_t origin_ns; /* Perfetto has no negative times */
	struct text packet;
	struct scratch scratch; /* for compound values, as JSON */
	struct id_map known_tracks, async_tracks, first_children, ended_spans;
	uint64_t async_track_count;
};

static uint64_t uuid_of(enum track_kind kind, uint64_t id)
{
	// Shorter ones would clash, and longer ones take more bytes in every event.
	return hash_add(kind, id) >> 8 | 1;
}

static size_t open_packet(struct perfetto *perfetto)
{
	perfetto->packet.length = 0;
	size_t opened = proto_open(&perfetto->packet, TRACE_PACKET);
	proto_put_number(&perfetto->packet, PACKET_SEQUENCE_ID, 1);
	return opened;
}

/* What proto_open() gave for a packet and for its one message, which are closed together. */
struct opened {
	size_t packet, message;
};

static struct opened open_message(struct perfetto *perfetto, unsigned field)
{
	size_t packet = open_packet(perfetto);
	return (struct opened){ packet, proto_open(&perfetto->packet, field) };
}

static void send_packet(struct perfetto *perfetto, size_t opened)
{
	proto_close(&perfetto->packet, opened);
	sink_write(perfetto->sink, perfetto->packet.bytes, perfetto->packet.length);
}

static void send_message(struct perfetto *perfetto, struct opened opened)
{
	proto_close(&perfetto->packet, opened.message);
	send_packet(perfetto, opened.packet);
}

static uint64_t timestamp_of(const struct perfetto *perfetto, int64_t time_ns)
{
	return MIN(elapsed_ns(perfetto->origin_ns, time_ns), INT64_MAX);
}

static void start(struct viewer *viewer, int64_t start_ns)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	perfetto->origin_ns = MIN(start_ns, 0);
	size_t opened = open_packet(perfetto);
	proto_put_number(&perfetto->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	send_packet(perfetto, opened);
}

static struct opened open_track(struct perfetto *perfetto, uint64_t uuid)
{
	struct opened opened = open_message(perfetto, PACKET_TRACK_DESCRIPTOR);
	proto_put_number(&perfetto->packet, TRACK_UUID, uuid);
	return opened;
}

static void ended_spans_free(ended_span_vector *ended)
{
	if (ended)
		vector_fini(ended);
	free(ended);
}

static void put_thread(struct viewer *viewer, const struct viewer_thread *thread, const char *name,
		       const char *process_name, bool is_last)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	struct text *out = &perfetto->packet;
	if (is_last) {
		ended_spans_free(id_map_get(&perfetto->ended_spans, thread->serial));
		id_map_put(&perfetto->ended_spans, thread->serial, NULL);
	}
	// Names are given once, at the end, since a thread begins with its parent's.
	struct opened opened = open_track(perfetto, uuid_of(PROCESS_TRACK, thread->pid));
	size_t inner = proto_open(out, TRACK_PROCESS);
	proto_put_number(out, PROCESS_PID, thread->pid);
	if (is_last && *process_name)
		proto_put_string(out, PROCESS_NAME, process_name);
	proto_close(out, inner);
	send_message(perfetto, opened);

	opened = open_track(perfetto, uuid_of(THREAD_TRACK, thread->serial));
	inner = proto_open(out, TRACK_THREAD);
	proto_put_number(out, THREAD_PID, thread->pid);
	proto_put_number(out, THREAD_TID, thread->tid);
	if (is_last && *name)
		proto_put_string(out, THREAD_NAME, name);
	proto_close(out, inner);
	send_message(perfetto, opened);
}

static uint64_t child_track(struct perfetto *perfetto, enum track_kind kind, uint64_t id,
			    uint64_t parent, const char *name)
{
	uint64_t uuid = uuid_of(kind, hash_add(parent, id));
	if (id_map_get(&perfetto->known_tracks, uuid))
		return uuid;
	if (perfetto->known_tracks.count == MAX_KNOWN_TRACKS)
		id_map_fini(&perfetto->known_tracks);
	id_map_put(&perfetto->known_tracks, uuid, perfetto);
	struct text *out = &perfetto->packet;
	struct opened opened = open_track(perfetto, uuid);
	proto_put_number(out, TRACK_PARENT_UUID, parent);
	proto_put_string(out, TRACK_NAME, name);
	if (kind == COUNTER_TRACK)
		proto_close(out, proto_open(out, TRACK_COUNTER));
	send_message(perfetto, opened);
	return uuid;
}

static uint64_t find_async_track(struct perfetto *perfetto, uint64_t parent,
				 const struct viewer_item *slice)
{
	uint64_t key = hash_add_text(parent, slice->name);
	async_track_vector *tracks = id_map_get(&perfetto->async_tracks, key);
	if (!tracks)
		id_map_put(&perfetto->async_tracks, key, tracks = NEW(async_track_vector));
	vector_foreach(track, tracks)
		if (track->end_ns < slice->begin_ns) {
			track->end_ns = slice->end_ns;
			return track->uuid;
		}
	uint64_t uuid = child_track(perfetto, ASYNC_TRACK, ++perfetto->async_track_count, parent,
				    slice->name);
	if (tracks->count < MAX_ASYNC_TRACKS)
		vector_push(tracks, (struct async_track){ uuid, slice->end_ns });
	return uuid;
}

static void put_value(struct perfetto *perfetto, const struct ctf_field *field,
		      const struct ctf_value *values)
{
	struct text *out = &perfetto->packet;
	const struct ctf_value *value = &values[field->slot];
	const char *label = field->kind == CTF_INTEGER ? ctf_first_label(field, value->u) : NULL;
	if (label) {
		proto_put_string(out, ANNOTATION_STRING, label);
	} else if (field->kind == CTF_INTEGER || field->kind == CTF_BITS) {
		proto_put_number(out,
				 field->is_signed    ? ANNOTATION_SIGNED
				 : field->base == 16 ? ANNOTATION_POINTER
						     : ANNOTATION_UNSIGNED,
				 value->u);
	} else if (field->kind == CTF_BOOLEAN) {
		proto_put_number(out, ANNOTATION_BOOL, value->u != 0);
	} else if (field->kind == CTF_FLOAT) {
		proto_put_double(out, ANNOTATION_DOUBLE, value->f);
	} else if (field->kind == CTF_TEXT) {
		proto_put_text(out, ANNOTATION_STRING, value->text, value->length);
	} else {
		struct json_writer json = { .sink = scratch_begin(&perfetto->scratch) };
		json_put_field(&json, NULL, field, values);
		proto_put_string(out, ANNOTATION_STRING, scratch_text(&perfetto->scratch).bytes);
	}
}

static void put_note(struct text *out, const char *name, const char *text)
{
	if (!text)
		return;
	size_t opened = proto_open(out, TRACK_EVENT_ANNOTATION);
	proto_put_string(out, ANNOTATION_NAME, name);
	proto_put_string(out, ANNOTATION_STRING, text);
	proto_close(out, opened);
}

static void describe_item(struct perfetto *perfetto, const struct viewer_item *item)
{
	struct text *out = &perfetto->packet;
	proto_put_string(out, TRACK_EVENT_CATEGORY, item->category);
	proto_put_string(out, TRACK_EVENT_NAME, item->name);
	for (size_t i = 0; i < item->argument_count; i++) {
		const struct viewer_argument *argument = &item->arguments[i];
		size_t opened = proto_open(out, TRACK_EVENT_ANNOTATION);
		proto_put_string(out, ANNOTATION_NAME, argument->name);
		put_value(perfetto, argument->field, argument->values);
		proto_close(out, opened);
	}
	put_note(out, FILE_ARGUMENT, item->file);
	put_note(out, OUTCOME_ARGUMENT, item->outcome);
}

static struct opened open_event(struct perfetto *perfetto, unsigned type, uint64_t track,
				int64_t time_ns)
{
	struct text *out = &perfetto->packet;
	struct opened opened = { .packet = open_packet(perfetto) };
	proto_put_number(out, PACKET_TIMESTAMP, timestamp_of(perfetto, time_ns));
	opened.message = proto_open(out, PACKET_TRACK_EVENT);
	proto_put_number(out, TRACK_EVENT_TYPE, type);
	proto_put_number(out, TRACK_EVENT_TRACK_UUID, track);
	return opened;
}

/*
 * A slice is written after those inside it, and at equal times the reader keeps the file's order.
 * So one that begins together with its first child is made to begin a nanosecond before.
 */
static int64_t begin_before_children(struct perfetto *perfetto, uint64_t track,
				     const struct viewer_item *slice)
{
	struct id_map *all = &perfetto->first_children;
	uint32_t depth = slice->depth % TRACK_DEPTH;
	uint64_t below = hash_add(track, depth + 1), own = hash_add(track, depth);
	AUTO_FREE struct first_child *child = id_map_get(all, below);
	int64_t begin_ns = slice->begin_ns;
	if (child && child->begin_ns == begin_ns && child->written_ns > perfetto->origin_ns)
		begin_ns = child->written_ns - 1;
	if (child)
		id_map_put(all, below, NULL);
	if (depth && !id_map_get(all, own)) {
		struct first_child *first = NEW(struct first_child);
		*first = (struct first_child){ slice->begin_ns, begin_ns };
		id_map_put(all, own, first);
	}
	return begin_ns;
}

/* On one track, a span and one that it began in but outlasts would each get the other's end. */
static bool outlasts_outer(struct perfetto *perfetto, const struct viewer_item *slice)
{
	ended_span_vector *ended = id_map_get(&perfetto->ended_spans, slice->thread->serial);
	if (!ended)
		id_map_put(&perfetto->ended_spans, slice->thread->serial,
			   ended = NEW(ended_span_vector));
	size_t outer_count = ended->count;
	while (outer_count && ended->items[outer_count - 1].depth >= slice->depth)
		outer_count--;
	int64_t outer_end_ns = outer_count ? ended->items[outer_count - 1].end_ns : INT64_MIN;
	if (outer_end_ns > slice->begin_ns && outer_end_ns < slice->end_ns)
		return true;
	// Spans that always overlap get ever deeper, and then only the last matters.
	ended->count = outer_count < TRACK_DEPTH ? outer_count : 0;
	vector_push(ended, (struct ended_span){ slice->depth, slice->end_ns });
	return false;
}

static uint64_t track_of(struct perfetto *perfetto, const struct viewer_item *slice)
{
	if (slice->pairing == PAIRED_BY_KEY)
		return find_async_track(perfetto, uuid_of(PROCESS_TRACK, slice->thread->pid),
					slice);
	uint64_t thread = uuid_of(THREAD_TRACK, slice->thread->serial);
	if (slice->may_cross_spans || (slice->pairing == PAIRED_BY_NESTING && !slice->is_call &&
				       outlasts_outer(perfetto, slice)))
		return find_async_track(perfetto, thread, slice);
	bool is_function = slice->pairing == PAIRED_AS_FUNCTION;
	if (slice->depth < TRACK_DEPTH)
		return is_function ? child_track(perfetto, FUNCTION_TRACK, 0, thread, "Functions")
				   : thread;
	uint32_t first_depth = slice->depth - slice->depth % TRACK_DEPTH;
	char name[64];
	snprintf(name, sizeof(name), "%s from depth %u", is_function ? "Functions" : "Spans",
		 first_depth);
	return child_track(perfetto, DEEP_TRACK, hash_add_text(0, name), thread, name);
}

static void put_slice(struct viewer *viewer, const struct viewer_item *slice)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	uint64_t track = track_of(perfetto, slice);
	int64_t begin_ns =
		slice->is_call ? slice->begin_ns : begin_before_children(perfetto, track, slice);
	struct opened opened = open_event(perfetto, TYPE_SLICE_BEGIN, track, begin_ns);
	describe_item(perfetto, slice);
	send_message(perfetto, opened);
	send_message(perfetto, open_event(perfetto, TYPE_SLICE_END, track, slice->end_ns));
}

static void put_instant(struct viewer *viewer, const struct viewer_item *instant)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	struct opened opened =
		open_event(perfetto, TYPE_INSTANT, uuid_of(THREAD_TRACK, instant->thread->serial),
			   instant->begin_ns);
	describe_item(perfetto, instant);
	send_message(perfetto, opened);
}

static void put_counter(struct viewer *viewer, const struct viewer_counter *counter)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	uint64_t track = child_track(perfetto, COUNTER_TRACK, hash_add_text(0, counter->name),
				     uuid_of(PROCESS_TRACK, counter->thread->pid), counter->name);
	struct opened opened = open_event(perfetto, TYPE_COUNTER, track, counter->time_ns);
	proto_put_double(&perfetto->packet, TRACK_EVENT_DOUBLE_COUNTER, counter->value);
	send_message(perfetto, opened);
}

struct opened_ftrace {
	struct opened bundle;
	size_t event, body;
};

static struct opened_ftrace open_ftrace(struct perfetto *perfetto, unsigned field, uint32_t cpu,
					int64_t time_ns, int32_t tid)
{
	struct text *out = &perfetto->packet;
	struct opened_ftrace opened = { .bundle = open_message(perfetto, PACKET_FTRACE_EVENTS) };
	proto_put_number(out, BUNDLE_CPU, cpu);
	opened.event = proto_open(out, BUNDLE_EVENT);
	proto_put_number(out, FTRACE_TIMESTAMP, timestamp_of(perfetto, time_ns));
	proto_put_number(out, FTRACE_PID, tid);
	opened.body = proto_open(out, field);
	return opened;
}

static void send_ftrace(struct perfetto *perfetto, struct opened_ftrace opened)
{
	proto_close(&perfetto->packet, opened.body);
	proto_close(&perfetto->packet, opened.event);
	send_message(perfetto, opened.bundle);
}

static void put_task(struct text *out, unsigned first_field, const struct viewer_task *task)
{
	proto_put_string(out, first_field, task->name);
	proto_put_number(out, first_field + 1, task->tid);
	proto_put_number(out, first_field + 2, task->priority);
}

static void put_switch(struct viewer *viewer, const struct viewer_switch *change)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	struct opened_ftrace opened = open_ftrace(perfetto, FTRACE_SCHED_SWITCH, change->cpu,
						  change->time_ns, change->prev.tid);
	put_task(&perfetto->packet, SWITCH_PREV_TASK, &change->prev);
	proto_put_number(&perfetto->packet, SWITCH_PREV_STATE, change->prev_state);
	put_task(&perfetto->packet, SWITCH_NEXT_TASK, &change->next);
	send_ftrace(perfetto, opened);
}

static void put_wake(struct viewer *viewer, const struct viewer_wake *wake)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	struct opened_ftrace opened = open_ftrace(perfetto, FTRACE_SCHED_WAKING, wake->cpu,
						  wake->time_ns, wake->waker_tid);
	put_task(&perfetto->packet, WAKING_TASK, &wake->woken);
	send_ftrace(perfetto, opened);
}

static void free_perfetto(struct viewer *viewer)
{
	struct perfetto *perfetto = (struct perfetto *)viewer;
	id_map_foreach(slot, &perfetto->async_tracks) {
		vector_fini((async_track_vector *)slot->value);
		free(slot->value);
	}
	id_map_free_values(&perfetto->first_children);
	id_map_foreach(slot, &perfetto->ended_spans)
		ended_spans_free(slot->value);
	id_map_fini(&perfetto->ended_spans);
	id_map_fini(&perfetto->async_tracks);
	id_map_fini(&perfetto->known_tracks);
	scratch_fini(&perfetto->scratch);
	text_fini(&perfetto->packet);
	free(perfetto);
}

struct viewer *perfetto_new(struct sink *sink)
{
	struct perfetto *perfetto = NEW(struct perfetto);
	perfetto->sink = sink;
	perfetto->viewer = (struct viewer){ .start = start,
					    .thread = put_thread,
					    .slice = put_slice,
					    .instant = put_instant,
					    .counter = put_counter,
					    .context_switch = put_switch,
					    .wake = put_wake,
					    .free = free_perfetto };
	return &perfetto->viewer;
}
