/*
 * Writes one CTF 1.8 trace: a folder with metadata, stream files and their indexes.
 *
 * Files only grow, by whole packets, and metadata is written before the packets that need it. So
 * the trace can be read at any moment, and a write that fails is cut off again. The first failure
 * stops all writing and waits in trace_writer_take_error(), which spares the hot path a check.
 * No file is kept open, so the number of streams is not limited by descriptors.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/write/layout.h"
#include "ctf/write/schema.h"

#include <string.h>

struct trace_writer;

/** It starts with no folder, and drops what it is given. Stream writers may be on other threads. */
struct trace_writer *trace_writer_new(const struct schema_trace *trace);
void trace_writer_free(struct trace_writer *writer);

/**
 * Go on writing in the folder at `path`, which must exist and gets all the metadata so far. With
 * NULL, what follows is dropped. Readers join folders with one uuid, so a new trace gets a new one.
 * Then restart every stream.
 */
struct error *trace_writer_move(struct trace_writer *writer, const char *path, bool is_new_trace);

/* Both return the new id. */
uint32_t trace_writer_add_channel(struct trace_writer *writer, const struct schema_field *contexts,
				  size_t context_count);
uint32_t trace_writer_add_event(struct trace_writer *writer, uint32_t channel_id,
				const struct schema_event *event);

/** Declare an event again, under a new id. */
uint32_t trace_writer_duplicate_event(struct trace_writer *writer, uint32_t channel_id,
				      uint32_t event_id);

/** Write what has been added to the metadata. Also notices if the folder has gone. */
void trace_writer_flush(struct trace_writer *writer);
struct error *trace_writer_take_error(struct trace_writer *writer);

/* For stream writers. */
const uint8_t *trace_writer_uuid(const struct trace_writer *writer);
/** Add to a file of `*size` bytes, creating it if that is 0. All or nothing. */
bool trace_writer_append(struct trace_writer *writer, const char *name, uint64_t *size,
			 const void *bytes, size_t count);
/** A file cut to nothing is removed. */
void trace_writer_truncate(struct trace_writer *writer, const char *name, uint64_t size);

/* Callers may write this far past the size that they asked for. */
#define STREAM_WRITER_SLACK 64

struct stream_files {
	const char *channel_name;
	uint64_t size_limit;  /* 0 for one file; otherwise they are numbered */
	uint64_t count_limit; /* 0 to keep all */
};

/* How much of its input a stream has written. Only the caller knows what the numbers mean. */
struct stream_bookmark {
	uint64_t position;
	uint64_t lost;
};

/*
 * A stream's journal lies in shared memory, which outlives the process. Each write is announced
 * there first, so that recovery knows exactly what the files hold, wherever the process was killed.
 */
struct stream_journal {
	struct stream_bookmark saved;
	/* The write in progress, unless `end` is 0. */
	struct stream_bookmark next;
	uint64_t begin, end;
	uint32_t stream_number;
	uint32_t file_count; /* one more than its file's number; 0 if they have none */
};

/**
 * How far the writer of a journal got with its stream in `folder`. With `may_repair`, a write that
 * it left half done is taken back.
 */
struct stream_bookmark stream_journal_settle(struct stream_journal *journal, const char *folder,
					     const char *channel_name, bool may_repair);

/* One stream. Packets collect in a buffer until it fills or is flushed. */
struct stream_writer {
	uint8_t *at;
	uint8_t *limit; /* equals `at` while no packet is open */
	uint64_t last_ns;
	uint64_t buffered_events;

	struct stream_bookmark bookmark; /* of what is in the buffer; the caller moves it */
	struct stream_journal *journal;	 /* NULL for none */

	uint64_t written_events;
	uint64_t written_bytes;
	struct stream_files files;
	uint64_t file_number;
	uint64_t file_size;
	uint64_t index_size;
	struct layout_packet packet; /* the open one's header, or else the next one's */
	uint8_t *packet_start;	     /* NULL while no packet is open */
	uint8_t *buffer;
	size_t capacity;
	VECTOR(struct layout_index_entry) entries;
	struct trace_writer *trace;
};

/** The file is CHANNEL_NUMBER, and appears with its first packet. */
struct stream_writer *stream_writer_new(struct trace_writer *trace, uint32_t channel_id,
					struct stream_files files, uint32_t number);
void stream_writer_free(struct stream_writer *stream);

/** After a flush and trace_writer_move(). */
void stream_writer_restart(struct stream_writer *stream);

/** Leave a gap in the packet numbers, which is how CTF says that uncounted events are missing. */
void stream_writer_skip_packets(struct stream_writer *stream, uint64_t count, uint64_t time_ns);

/** The CPU of the events that follow. */
void stream_writer_set_cpu(struct stream_writer *stream, uint32_t cpu);

/** Say that events were lost between two times, neither earlier than the last event's. */
void stream_writer_add_loss(struct stream_writer *stream, uint64_t count, uint64_t from_ns,
			    uint64_t to_ns);
void stream_writer_flush(struct stream_writer *stream);

void stream_writer_open_packet(struct stream_writer *stream, uint64_t time_ns, size_t size);

/**
 * Write an event's header, and return where its `size` bytes or fewer go. Times must not go back.
 * Without stream_writer_end_event() the event is forgotten.
 */
static ALWAYS_INLINE uint8_t *stream_writer_begin_event(struct stream_writer *stream, uint32_t id,
							uint64_t time_ns, size_t size)
{
	size += sizeof(struct layout_extended_event);
	if (unlikely(size > (size_t)(stream->limit - stream->at)))
		stream_writer_open_packet(stream, time_ns, size);
	if (likely(id < LAYOUT_EXTENDED_ID && time_ns - stream->last_ns <= UINT32_MAX)) {
		struct layout_compact_event header = { id, time_ns };
		return mempcpy(stream->at, &header, sizeof(header));
	}
	struct layout_extended_event header = { LAYOUT_EXTENDED_ID, id, time_ns };
	return mempcpy(stream->at, &header, sizeof(header));
}

/** Give the event that has been begun another id, if its header has room for that one. */
void stream_writer_change_id(struct stream_writer *stream, uint32_t id);

static ALWAYS_INLINE void stream_writer_end_event(struct stream_writer *stream, uint8_t *end,
						  uint64_t time_ns)
{
	stream->at = end;
	stream->last_ns = time_ns;
	stream->buffered_events++;
}
