/*
 * One stream of a trace, over one file or several. Private to the reader.
 *
 * A stream stands just after the header of its next event: enough to know that event's time, and so
 * its turn in the merge. stream.c steps through events, and stream_packets.c through packets.
 */
#pragma once

#include "ctf/read/catalog.h"
#include "ctf/read/packet.h"

struct stream {
	/* The members that every event touches come first, to share cache lines. */
	struct ctf_decoder decoder;
	struct ctf_event event;
	const struct ctf_stream_plans *plans;
	uint64_t event_bit, body_bit; /* where the event's header starts, and where it ends */
	uint64_t cycles_before_event;
	uint64_t offset_ns; /* the clock's */
	/*
	 * Events earlier than this are plain, and take the fast path: they lie within their
	 * packet's times and the range, no live stream can precede them, and their cycles are ns.
	 * It is 0 unless the current event is plain and has no loss before it.
	 */
	uint64_t plain_until;

	bool has_event;
	bool is_packet_passed_on; /* by the thread that reads ahead */
	uint8_t loss_count;
	const struct ctf_clock *clock; /* never NULL */
	uint64_t last_cycles;	       /* the latest time that the packet allows */
	int64_t begin_ns, end_ns;
	struct trace *trace;
	size_t finished_files;	  /* at the start of that list */
	struct stream_file *file; /* of `packet`; NULL before the first */
	struct ctf_packet packet;
	struct ctf_roles roles;

	bool follows_damage; /* no sound packet has come since, so more goes untold */
	bool follows_skip;   /* we skipped damaged packets, so a gap in their numbers is no loss */
	bool is_past_range;
	bool is_paused;		     /* at an event that cannot be read yet */
	bool is_waiting;	     /* nothing has been written since it paused */
	struct ctf_notice losses[2]; /* to be told before the next event */
	uint64_t slice_count;	     /* how many it has been in, which tells if a copy is behind */

	/* A copy takes on all the state above, and has its own of what follows. */
	struct catalog *catalog;
	struct ctf_packet_reader packets;
	VECTOR(struct stream_file *) files; /* in the order of their first packets */
	struct ctf_window window;
	uint64_t needed_until;	  /* of a copy: the offset at which its slice ends; else 0 */
	struct ctf_stream public; /* others get `event.stream`, which is never a copy's */
};

static inline struct packet_order packet_order_of(const struct ctf_packet *packet)
{
	return (struct packet_order){ packet->roles.values[CTF_ROLE_BEGIN],
				      packet->roles.values[CTF_ROLE_SEQUENCE] };
}

NEVER_NULL struct stream *stream_new(struct catalog *catalog, struct trace *trace,
				     struct ctf_stream_class *class, uint64_t id);
void stream_free(struct stream *stream);
void stream_add_file(struct stream *stream, struct stream_file *file);

/** Go to the start of a time range. stream_advance() comes next. */
void stream_seek(struct stream *stream, int64_t begin_ns, int64_t end_ns);

/** Look at the files again, which may have grown. */
void stream_wake(struct stream *stream);

/** Go on to the next event or loss. With neither `has_event` nor `loss_count`, it is drained. */
void stream_advance(struct stream *stream);

/** When the stream's next event or loss comes. False if it is drained. */
static inline bool stream_next_time(const struct stream *stream, int64_t *time_ns)
{
	const struct ctf_notice *loss = &stream->losses[0];
	*time_ns = stream->event.time_ns;
	if (stream->loss_count && loss->has_times &&
	    (!stream->has_event || loss->begin_ns < *time_ns))
		*time_ns = loss->begin_ns;
	return stream->has_event || stream->loss_count;
}

/** Tell of the first of its losses, and move past that. */
void stream_tell_loss(struct stream *stream);

/** Go on from where it stands, after its state, its window or the horizon was replaced. */
void stream_resume(struct stream *stream);

/**
 * Step over plain events without decoding them, from the one at hand up to one that needs more
 * care, and give their count.
 */
uint64_t stream_skip_quickly(struct stream *stream);

/**
 * If the catalog has room for a guess and the packet at hand ends by the horizon, go to its end as
 * if all its events were sound. stream_advance() comes next.
 */
bool stream_guess_past_packet(struct stream *stream);

/** Give it values enough for any class that has been met. */
void stream_make_room_for_values(struct stream *stream);

/** Decode the rest of the event. False if it is damaged. */
bool stream_read_body(struct stream *stream);

/** The times of its first and last packets, or events. This loses the stream's place. */
bool stream_first_time(struct stream *stream, int64_t *time_ns);
bool stream_last_time(struct stream *stream, int64_t *time_ns);

/** The end that its last packet states. That may be inexact, but no event is read for it. */
bool stream_stated_end(struct stream *stream, int64_t *time_ns);

/** Set the decoder on the events of the next packet, and note any loss before it. */
bool stream_next_packet(struct stream *stream);

/** Tell of damage at `offset` in a file, unless that was done before, and free `cause`. */
void stream_tell_damage(struct stream *stream, struct stream_file *file, uint64_t offset,
			struct error *cause);

/** Stand at a plain event, whose header, with any padding before it, lies from `at` to `end`. */
static ALWAYS_INLINE void stream_take_header(struct stream *stream,
					     const struct ctf_event_class *class, uint64_t at,
					     uint64_t end, uint64_t cycles_before, uint64_t cycles)
{
	stream->event.class = class;
	stream->event.time_ns = (int64_t)(stream->offset_ns + cycles);
	stream->event_bit = at;
	stream->cycles_before_event = cycles_before;
	stream->decoder.cycles = stream->event.cycles = cycles;
	stream->decoder.at = end;
}

/**
 * stream_advance() for the usual case: after a plain event, LTTng's header, a known class, and a
 * time that is in order. If false, nothing is changed.
 */
static ALWAYS_INLINE bool stream_advance_quickly(struct stream *stream)
{
	struct ctf_decoder *decoder = &stream->decoder;
	const struct ctf_stream_plans *plans = stream->plans;
	const struct ctf_lttng_header *header = &plans->lttng_header;
	uint64_t at = (decoder->at + header->alignment_mask) & ~header->alignment_mask;
	uint64_t end = at + header->short_bits;
	if (unlikely(end >= decoder->limit))
		return false;

	const uint8_t *bytes = ctf_byte_at(decoder, at);
	uint64_t word = ctf_load_le64(bytes), id = word & header->id_mask;
	uint64_t cycles =
		ctf_cycles_advance(decoder->cycles, word >> header->time_shift, header->time_mask);
	if (unlikely(id == header->id_mask)) {
		end = at + header->long_bits;
		if (end > decoder->limit)
			return false;
		id = (uint32_t)ctf_load_le64(bytes + header->long_id_offset);
		cycles = ctf_load_le64(bytes + header->long_time_offset);
		if (cycles < stream->event.cycles)
			return false;
	}
	if (unlikely(cycles >= stream->plain_until || id >= plans->quick_class_count ||
		     !plans->quick_classes[id]))
		return false;

	// The hardware follows a few streams through memory, but not hundreds.
	__builtin_prefetch(bytes + 96);
	stream_take_header(stream, plans->quick_classes[id], decoder->at, end, decoder->cycles,
			   cycles);
	return true;
}

/** stream_read_body(), inline for the usual case. Without `loads`, the values may be left out. */
static ALWAYS_INLINE bool stream_read_body_quickly(struct stream *stream, bool loads)
{
	const struct ctf_event_class *class = stream->event.class;
	stream->body_bit = stream->decoder.at;
	return likely(class->has_packed_plan && stream->decoder.at % 8 == 0 &&
		      ctf_decode_packed(&stream->decoder, class->plan, loads)) ||
	       stream_read_body(stream);
}
