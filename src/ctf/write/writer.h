/*
 * Writes one CTF 1.8 trace: a folder with metadata, stream files and their indexes.
 *
 * Files only grow, by whole packets, and metadata is written before the packets that need it. So
 * the trace can be read at any moment, and a write that fails is cut off again. A failure stops its
 * stream, and waits in trace_writer_take_error(), which spares the hot path a check. Taking it
 * stops all writing. Till then other streams may still find room for what they have. No file is
 * kept open, so the number of streams is not limited by descriptors.
 */
#pragma once

#include "base/error.h"
#include "ctf/write/schema.h"

#include <sys/uio.h>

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

/** The files will not be read at once, so all but their ends are to stay out of the file cache. */
void trace_writer_spare_cache(struct trace_writer *writer);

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
bool trace_writer_has_error(struct trace_writer *writer);
struct error *trace_writer_take_error(struct trace_writer *writer);

/* For stream writers. */
const uint8_t *trace_writer_uuid(const struct trace_writer *writer);
bool trace_writer_spares_cache(const struct trace_writer *writer);
/** It spares the cache, and the file system has not refused direct I/O. */
bool trace_writer_may_be_direct(const struct trace_writer *writer);
/** For writing. Returns -1 with errno set. */
int trace_writer_open(const struct trace_writer *writer, const char *name, int flags);
/** Add to a file of `*size` bytes, creating it if that is 0. All or nothing. */
bool trace_writer_append(struct trace_writer *writer, const char *name, uint64_t *size,
			 const struct iovec *parts, int count, bool is_direct);
/** A file cut to nothing is removed. */
void trace_writer_truncate(struct trace_writer *writer, const char *name, uint64_t size);
