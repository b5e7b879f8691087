/* A stream's way through the events of a packet. */
#include "ctf/read/stream.h"

#include <inttypes.h>

/* Read past a packet's events, this usually takes in its padding and the next one's header. */
#define NEXT_PACKET_BYTES 1024

/* Lets a stream without a clock take the same path as any other: its time stays 0. */
static const struct ctf_clock no_clock = { .frequency = UINT64_MAX };

struct stream *stream_new(struct catalog *catalog, struct trace *trace,
			  struct ctf_stream_class *class, uint64_t id)
{
	struct stream *stream = NEW(struct stream);
	stream->public = (struct ctf_stream){
		.trace = &trace->public, .class = class, .id = id, .index = catalog->streams.count
	};
	stream->catalog = catalog;
	stream->trace = trace;
	stream->clock = class->clock ?: &no_clock;
	stream->plans = ctf_plan_stream(trace->metadata, class);
	stream->packets.metadata = trace->metadata;
	stream->packets.nearby = &stream->window;
	stream->decoder.scratch = &catalog->scratch;
	stream->decoder.roles = &stream->roles;
	stream->event.stream = &stream->public;
	// Allocated now, these lie beside the streams, on far fewer pages than among the windows.
	vector_reserve(&stream->packets.values, class->slot_count + 16);
	return stream;
}

void stream_free(struct stream *stream)
{
	ctf_packet_reader_fini(&stream->packets);
	ctf_window_fini(&stream->window);
	vector_fini(&stream->files);
	free(stream);
}

/* Point the decoder into the window, which has `held` bytes from its place on. */
static void attach_window(struct stream *stream, uint64_t held)
{
	struct ctf_decoder *decoder = &stream->decoder;
	const struct ctf_window *window = &stream->window;
	decoder->packet = (uintptr_t)window->bytes - window->offset + stream->packet.offset;
	decoder->limit = MIN(decoder->end, (decoder->at / 8 + held) * 8);
}

/* Bring more of the packet into memory, from the decoder's place on. */
static struct error *load_more(struct stream *stream)
{
	struct ctf_decoder *decoder = &stream->decoder;
	struct ctf_window *window = &stream->window;
	const struct stream_file *file = stream->file;
	uint64_t offset = stream->packet.offset + decoder->at / 8;
	uint64_t tried = decoder->limit > decoder->at ? decoder->limit / 8 - decoder->at / 8 : 0;
	uint64_t held = ctf_window_holds(window, file->source, offset);
	if (held <= tried) {
		if (tried >= CTF_MAX_EVENT_BYTES)
			return error_new(ERROR_CORRUPT, "it %s", ctf_status_text(CTF_TOO_LARGE));
		held = MIN(MAX(2 * tried, stream->catalog->window_bytes), file->size - offset);
		// Small packets are read many at a time; a large one's padding is not read.
		if (stream->packet.size >= stream->catalog->window_bytes &&
		    stream->packet.size - decoder->end / 8 > NEXT_PACKET_BYTES)
			held = MIN(held, decoder->end / 8 - decoder->at / 8 + NEXT_PACKET_BYTES);
		if (stream->needed_until > offset + tried)
			held = MIN(held, stream->needed_until - offset);
		decoder->limit = decoder->at;
		if (stream->catalog->kept)
			ctf_window_extend(stream->catalog->kept, window,
					  stream->catalog->kept_until);
		TRY(ctf_window_load(window, file->source, offset, held, NULL));
		catalog_tick(stream->catalog, held);
	}
	attach_window(stream, held);
	return NULL;
}

static struct error *decode(struct stream *stream, const struct ctf_step *plan,
			    enum ctf_status *status)
{
	*status = ctf_decode(&stream->decoder, plan);
	while (*status == CTF_NEEDS_BYTES) {
		TRY(load_more(stream));
		*status = ctf_decode(&stream->decoder, plan);
	}
	return *status == CTF_DECODED ? NULL
				      : error_new(ERROR_CORRUPT, "it %s", ctf_status_text(*status));
}

void stream_make_room_for_values(struct stream *stream)
{
	vector_reserve(&stream->packets.values, stream->plans->most_slots);
	stream->event.values = stream->decoder.values = stream->packets.values.items;
}

static struct error *read_header(struct stream *stream, enum ctf_status *status)
{
	const struct ctf_stream_class *stream_class = stream->public.class;
	uint64_t *id = &stream->roles.values[CTF_ROLE_EVENT_ID];
	*id = stream_class->events.count == 1 ? stream_class->events.items[0]->id : 0;
	stream->event_bit = stream->decoder.at;
	stream->cycles_before_event = stream->decoder.cycles;
	TRY(decode(stream, stream->plans->event_header, status));

	struct ctf_event_class *class = ctf_event_class_find(stream_class, *id);
	if (unlikely(!class)) {
		*status = CTF_UNDECLARED;
		return error_new(ERROR_CORRUPT, "its id, %" PRIu64 ", is not in the metadata", *id);
	}
	if (unlikely(!class->plan))
		catalog_meet_class(stream->catalog, stream->trace, class);
	stream->event.class = class;
	return NULL;
}

static struct error *read_body(struct stream *stream, enum ctf_status *status)
{
	TRY(decode(stream, stream->event.class->plan, status));
	if (unlikely(stream->decoder.at == stream->event_bit))
		return error_new(ERROR_CORRUPT, "it takes no room, so the packet would never end");
	return NULL;
}

static uint64_t event_offset(const struct stream *stream)
{
	return stream->packet.offset + stream->event_bit / 8;
}

/* Nothing says where the event after a bad one starts, so the rest of the packet goes with it. */
static COLD void abandon_packet(struct stream *stream, struct error *cause, enum ctf_status status)
{
	struct ctf_decoder *decoder = &stream->decoder;
	uint64_t bits_left = decoder->end - stream->event_bit;
	decoder->at = decoder->limit = decoder->end = stream->event_bit;
	decoder->cycles = stream->cycles_before_event;
	stream->plain_until = 0;

	bool is_unfinished = stream->packet.is_open_ended && status == CTF_PAST_END;
	// Unlike our recorder, LTTng may write events before the metadata that declares them.
	bool is_early =
		status == CTF_UNDECLARED && stream->trace->is_growing && !stream->trace->recording;
	if (is_early || (is_unfinished && (stream->trace->is_growing || bits_left < 8))) {
		stream->is_paused = stream->is_waiting = true;
		error_free(cause);
		return;
	}
	stream_tell_damage(stream, stream->file, event_offset(stream),
			   error_wrap(cause,
				      "event at byte %" PRIu64 " (%" PRIu64
				      " bytes of its packet are skipped)",
				      event_offset(stream), (bits_left + 7) / 8));
}

/* Whether the packet decodes to its very end from the event at hand. The stream keeps its place. */
static bool rest_is_sound(struct stream *stream)
{
	struct ctf_decoder *decoder = &stream->decoder;
	uint64_t event_bit = stream->event_bit, cycles = stream->cycles_before_event;
	enum ctf_status status;
	struct error *err = read_body(stream, &status);
	while (!err && decoder->at < decoder->end)
		err = read_header(stream, &status) ?: read_body(stream, &status);

	decoder->at = decoder->limit = event_bit;
	decoder->cycles = cycles;
	AUTO(error_free) struct error *first = error_first(err, read_header(stream, &status));
	return !first;
}

/*
 * Damaged bytes can decode as an event, but seldom as one at the right time. So an event that is
 * out of order is believed only if the rest of its packet makes sense.
 */
static COLD struct error *check_disorder(struct stream *stream)
{
	bool is_late = stream->decoder.cycles > stream->last_cycles;
	const char *what = is_late ? "it is later than the end of its packet" : "time steps back";
	if (stream->last_cycles != UINT64_MAX && !stream->packet.is_cut && !rest_is_sound(stream))
		return error_new(ERROR_CORRUPT, "%s, and what follows makes no sense", what);
	if (is_late && stream->packet.is_cut)
		return error_new(ERROR_CORRUPT, "%s", what);

	stream->last_cycles = UINT64_MAX;
	if (!stream->file->has_told_disorder && !stream->catalog->is_muted) {
		stream->file->has_told_disorder = true;
		catalog_tell(stream->catalog, CTF_CAVEAT, stream->event.stream,
			     "%s: event at byte %" PRIu64
			     ": %s; events keep their order in the file",
			     stream->file->source->path, event_offset(stream), what);
	}
	return NULL;
}

static NOINLINE bool reach_event(struct stream *stream)
{
	while (stream->decoder.at >= stream->decoder.end)
		if (stream->loss_count || !stream_next_packet(stream))
			return false;
	stream_make_room_for_values(stream);
	stream->decoder.limit = stream->decoder.at;
	return true;
}

static uint64_t find_plain_until(const struct stream *stream)
{
	int64_t time_ns = stream->event.time_ns,
		last_ns = MIN(stream->end_ns, stream->catalog->horizon_ns);
	// An event with no header might take no room, and an open-ended packet may have to rewind.
	if (stream->loss_count || time_ns < stream->begin_ns || time_ns > last_ns ||
	    stream->clock->frequency != NS_PER_SEC || stream->clock->alignment ||
	    stream->decoder.at == stream->event_bit || stream->packet.is_open_ended)
		return 0;
	uint64_t cycles = stream->event.cycles;
	return cycles + MIN(stream->last_cycles - cycles, (uint64_t)last_ns - time_ns);
}

void stream_advance(struct stream *stream)
{
	struct ctf_decoder *decoder = &stream->decoder;
	stream->plain_until = 0;
	for (;;) {
		enum ctf_status status = CTF_DECODED;
		struct error *err = NULL;
		if (unlikely(decoder->at >= decoder->limit)) {
			stream->has_event = reach_event(stream);
			if (!stream->has_event)
				return;
			stream->event_bit = decoder->at;
			stream->cycles_before_event = decoder->cycles;
			err = load_more(stream);
		}
		err = err ?: read_header(stream, &status);
		if (!err && unlikely(decoder->cycles < stream->event.cycles ||
				     decoder->cycles > stream->last_cycles))
			err = check_disorder(stream);
		if (likely(!err))
			break;
		abandon_packet(stream, err, status);
	}
	stream->has_event = true;
	stream->event.cycles = decoder->cycles;
	stream->event.time_ns = ctf_clock_time_ns(stream->clock, decoder->cycles);
	stream->offset_ns = stream->clock->offset_ns;
	stream->plain_until = find_plain_until(stream);
}

void stream_tell_loss(struct stream *stream)
{
	catalog_notify(stream->catalog, &stream->losses[0]);
	stream->losses[0] = stream->losses[1];
	if (!--stream->loss_count && !stream->has_event)
		stream_advance(stream);
}

void stream_resume(struct stream *stream)
{
	static const uint8_t padding[CTF_PADDING_BYTES];
	struct ctf_decoder *decoder = &stream->decoder;
	stream_make_room_for_values(stream);
	decoder->limit = decoder->at;
	stream->plain_until = 0;
	if (!stream->has_event)
		return;
	stream->plain_until = find_plain_until(stream);
	uint64_t held = ctf_window_holds(&stream->window, stream->file->source,
					 stream->packet.offset + decoder->at / 8);
	if (held)
		attach_window(stream, held);
	else // The decoder will ask for bytes, but it may look at the padding first.
		decoder->packet = (uintptr_t)padding - decoder->at / 8;
}

/*
 * Each event's place depends on the one before, so this loop runs at the speed of that chain of
 * loads. It keeps the chain short: it counts in bytes, and guesses that a class comes again.
 */
uint64_t stream_skip_quickly(struct stream *stream)
{
	struct ctf_decoder *decoder = &stream->decoder;
	const struct ctf_stream_plans *plans = stream->plans;
	const struct ctf_lttng_header header = plans->lttng_header;
	const struct ctf_event_class *class = stream->event.class;
	if (!class->has_packed_plan || class->id >= plans->quick_class_count ||
	    !plans->quick_classes[class->id] || (decoder->at | header.short_bits) % 8 ||
	    header.alignment_mask != 7)
		return 0;

	const uint8_t *body = ctf_byte_at(decoder, decoder->at),
		      *limit = ctf_byte_at(decoder, decoder->limit);
	uint64_t count = 0, cycles = decoder->cycles, cycles_before = 0, id = class->id;
	struct ctf_outline outline = plans->outlines[id];
	for (;; count++) {
		const uint8_t *at = body + outline.first_bytes;
		for (const struct ctf_step *step = outline.after_string; step && at < limit;
		     step = step->tail == CTF_TAIL_STRING ? step + 1 : NULL)
			at = ctf_find_nul(at, limit) + (1 + step->bits / 8);
		if (unlikely(at + header.short_bits / 8 >= limit))
			break;
		// The window may be in another core's cache.
		__builtin_prefetch(at + 2048);
		uint64_t word = ctf_load_le64(at), next_id = word & header.id_mask;
		uint64_t next_cycles =
			ctf_cycles_advance(cycles, word >> header.time_shift, header.time_mask);
		if (unlikely(next_cycles >= stream->plain_until || next_id == header.id_mask))
			break;
		if (next_id != id) {
			if (unlikely(next_id >= plans->quick_class_count ||
				     !plans->outlines[next_id].is_packed))
				break;
			id = next_id;
			outline = plans->outlines[id];
		}
		cycles_before = cycles;
		cycles = next_cycles;
		body = at + header.short_bits / 8;
	}
	if (count)
		stream_take_header(stream, plans->quick_classes[id],
				   ((uintptr_t)body - decoder->packet) * 8 - header.short_bits,
				   ((uintptr_t)body - decoder->packet) * 8, cycles_before, cycles);
	return count;
}

bool stream_read_body(struct stream *stream)
{
	enum ctf_status status;
	stream->body_bit = stream->decoder.at;
	struct error *err = read_body(stream, &status);
	if (!err)
		return true;
	abandon_packet(stream, err, status);
	return false;
}
