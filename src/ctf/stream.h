/*
 * One stream of a trace, over one file or several. Private to the reader.
 *
 * A stream stands just after the header of its next event: enough to know that event's time, and so
 * its turn in the merge. stream.c steps through events, and stream_packets.c through packets.
 */
#pragma once

#include "ctf/catalog.h"
#include "ctf/packet.h"

struct stream {
	/* What every event touches comes first. */
	struct ctf_decoder decoder;
	struct ctf_event event;
	const struct ctf_stream_plans *plans;
	const struct ctf_clock *clock; /* never NULL */
	uint64_t event_bit;	       /* where the event's header starts */
	uint64_t last_cycles;	       /* the latest time that the packet allows */
	int64_t begin_ns, end_ns;
	bool has_event;
	uint8_t loss_count;
	struct ctf_stream public;
	struct ctf_packet_reader packets;

	struct catalog *catalog;
	struct trace *trace;
	VECTOR(struct stream_file *) files; /* in the order of their first packets */
	size_t finished_files;		    /* at the start of that list */
	struct stream_file *file;	    /* of `packet`; NULL before the first */
	struct ctf_packet packet;
	struct ctf_window window;
	struct ctf_roles roles;
	uint64_t cycles_before_event;
	bool follows_damage; /* no sound packet since; so more damage or a gap is not news */
	bool is_past_range;
	struct ctf_notice losses[2]; /* to be told before the next event */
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

/** Go on to the next event or loss. With neither `has_event` nor `loss_count`, the stream is
 * drained. */
void stream_advance(struct stream *stream);

/** Decode the rest of the event. False if it is damaged or not wanted. */
bool stream_finish_event(struct stream *stream);

/** The times of its first and last packets, or events. This loses the stream's place. */
bool stream_first_time(struct stream *stream, int64_t *time_ns);
bool stream_last_time(struct stream *stream, int64_t *time_ns);

/** Set the decoder on the events of the next packet, and note any loss before it. */
bool stream_next_packet(struct stream *stream);

/** Tell of damage at `offset` in a file, unless that was done before, and free `cause`. */
void stream_tell_damage(struct stream *stream, struct stream_file *file, uint64_t offset,
			struct error *cause);
