/*
 * Writes the events of one stream. They collect in packets, and the packets in a block, which goes
 * to the file when it is full or is flushed. A busy stream has huge blocks (write_behind.h).
 */
#pragma once

#include "ctf/write/write_behind.h"

#include <string.h>

/* What changes with each event. A loop over many events keeps a copy in registers. */
struct packet_cursor {
	uint8_t *at;
	uint8_t *limit; /* equals `at` while no packet is open */
	uint64_t last_ns;
	uint64_t events; /* in the block */
};

struct stream_writer {
	struct packet_cursor cursor;
	struct stream_bookmark bookmark; /* of what is in the block; the caller moves it */
	struct layout_packet packet;	 /* the open one's header, or else the next one's */
	uint8_t *packet_start;		 /* NULL while no packet is open */
	struct stream_block *block;
	uint64_t offset;	   /* of the block in the stream */
	uint64_t flushed_position; /* the bookmark's, at the last flush */
	bool is_never_busy;	   /* the caller may set this */
	/* How much has been flushed lately. */
	uint64_t window_ns, window_bytes, busy_until_ns;
	struct stream_file file;
	struct write_behind *behind;
};

/** The file is CHANNEL_NUMBER, and appears with its first packet. */
struct stream_writer *stream_writer_new(struct trace_writer *trace, uint32_t channel_id,
					struct stream_files files, uint32_t number);
void stream_writer_free(struct stream_writer *stream);

/** After a flush, a wait and trace_writer_move(). */
void stream_writer_restart(struct stream_writer *stream);

/** Leave a gap in the packet numbers, which is how CTF says that uncounted events are missing. */
void stream_writer_skip_packets(struct stream_writer *stream, uint64_t count, uint64_t time_ns);

/** The CPU of the events that follow. */
void stream_writer_set_cpu(struct stream_writer *stream, uint32_t cpu);

/** Say that events were lost between two times, neither earlier than the last event's. */
void stream_writer_add_loss(struct stream_writer *stream, uint64_t count, uint64_t from_ns,
			    uint64_t to_ns);

/** Send all packets on their way. They are in the file after write_behind_wait(). */
void stream_writer_flush(struct stream_writer *stream);

/** Whether an event of `size` bytes fits in the open packet, with the short header. */
static ALWAYS_INLINE bool packet_takes_compact(const struct packet_cursor *cursor, uint32_t id,
					       uint64_t time_ns, size_t size)
{
	return size + sizeof(struct layout_compact_event) <= (size_t)(cursor->limit - cursor->at) &&
	       id < LAYOUT_EXTENDED_ID && time_ns - cursor->last_ns <= UINT32_MAX;
}

static ALWAYS_INLINE uint8_t *packet_begin_compact(const struct packet_cursor *cursor, uint32_t id,
						   uint64_t time_ns)
{
	struct layout_compact_event *header = (struct layout_compact_event *)cursor->at;
	header->id = id;
	header->timestamp = time_ns;
	return (uint8_t *)(header + 1);
}

/**
 * Write an event's header, and return where its `size` bytes or fewer go. Times must not go back.
 * Without packet_end_event() the event is forgotten.
 */
uint8_t *stream_writer_begin_event(struct stream_writer *stream, uint32_t id, uint64_t time_ns,
				   size_t size);

/** Give the event that has been begun at `header` another id, if there is room for that one. */
void event_header_change_id(uint8_t *header, uint32_t id);

static ALWAYS_INLINE void packet_end_event(struct packet_cursor *cursor, uint8_t *end,
					   uint64_t time_ns)
{
	cursor->at = end;
	cursor->last_ns = time_ns;
	cursor->events++;
}
