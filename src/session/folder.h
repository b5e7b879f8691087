/*
 * The folder that a recording goes into: one CTF trace for each domain, and side files in
 * .tracelight, which other readers ignore.
 *
 *   version    the layout of the side files
 *   live       there while recording, under flock; holds the time up to which the trace is complete
 *   warnings   what a reader must be told about the trace, one to a line
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/writer.h"

struct folder;

/** Refuses a folder that has anything in it. */
struct error *folder_create(const char *path, struct folder **out);

/** Ends the recording, as far as readers can tell. */
void folder_close(struct folder *folder);
DEFINE_AUTO(folder_close, struct folder *)

/** Take back everything written, for a recording that never began. Still needs closing. */
void folder_discard(struct folder *folder);

/** Start a trace in a subfolder. The settings are added to those that every trace has. */
struct error *folder_add_trace(struct folder *folder, const char *subfolder,
			       const struct schema_setting *settings, size_t setting_count,
			       struct trace_writer **out);

void folder_mark_complete(struct folder *folder, uint64_t time_ns);

/** Says each distinct thing once. Works on a full disk. */
void folder_warn(struct folder *folder, const char *format, ...) PRINTF_LIKE(2, 3);
const string_vector *folder_warnings(const struct folder *folder);
