/*
 * Tells the files of a recording from whatever else its folder holds, so that only they are ever
 * deleted or moved. A name proves nothing: metadata must name Tracelight as its writer, a stream
 * must begin with the UUID of that metadata, and an index must belong to such a stream. No link
 * below the folder is followed.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/** Whether a recorder, ours or LTTng's, has written to this folder. */
bool holds_trace(const char *path);

/** Whether this very folder has the metadata of a CTF trace, by any tracer. */
bool has_ctf_metadata(int folder);

/** Who wrote a recording. All the chunks and snapshots of one session have the same id and name. */
struct trace_origin {
	const char *id;	     /* empty if the recording has none */
	const char *name;    /* of the session; empty if there is no metadata */
	uint64_t written_ns; /* the last change of its metadata, by the wall clock */
};

/** Of the recording at the top of `path`, or else of its last chunk. False if there is neither. */
bool trace_origin_read(struct arena *arena, const char *path, struct trace_origin *origin);

/**
 * Delete the recording in `path`, with its archived chunks, and then the folder if it is empty.
 * Other files stay, and so do other recordings in subfolders. One that is still being written is
 * refused, and one that is not there is no error.
 */
struct error *trace_delete(const char *path);

/** The same, for only those parts that have this origin's id and, if that is empty, its name. */
struct error *trace_delete_from(const char *path, const struct trace_origin *origin);

/** Delete only the recording at the top of `path`, and keep the folder. */
struct error *trace_delete_top(const char *path);

/**
 * Move the recording at the top of `path` into the folder `chunk`. Its side files go last, so
 * whoever watches can tell when the chunk is whole.
 */
struct error *trace_move_top(const char *path, const char *chunk);
