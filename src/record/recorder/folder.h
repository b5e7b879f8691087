/*
 * The folder that a recording goes into: one CTF trace for each domain, and side files in
 * .tracelight, which other readers ignore.
 *
 *   version    the layout of the side files
 *   id         random, and the same in all that one session writes
 *   live       there while recording, under flock; holds the time up to which the trace is complete
 *   warnings   what a reader must be told about the trace, one to a line
 *   coverage   what was on, when, and what it could not reach: see trace/coverage.h
 *   spans      rules from --span, as they were typed, one to a line
 *   instruments/   the definition of each instrument that was used
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/write/writer.h"
#include "trace/coverage.h"
#include "trace/instruments/dtracelet.h"

struct folder;

/** It is nowhere until it begins, and its traces drop what they are given. */
struct folder *folder_new(const char *trace_name);
void folder_free(struct folder *folder);

/** Have these lines, which may be NULL, written wherever it begins. */
void folder_keep_spans(struct folder *folder, const char *lines);
void folder_keep_instruments(struct folder *folder, const dtracelet_vector *instruments);

/** Start new traces at `path`. Refuses one that has anything in it, or if `appends`, adds a
 * subfolder. */
struct error *folder_begin(struct folder *folder, const char *path, bool appends);

/** To be freed: `path` or, to append to one that has anything in it, its next run-N. */
char *folder_for_run(const char *path, bool appends);

/** Fails if the folder has anything in it. */
struct error *folder_check_empty(const char *path);

/** End the recording, as far as readers can tell, and be nowhere again. */
void folder_end(struct folder *folder);

/** Take back everything written. Unless it `goes_on` with new traces, it then ends. */
struct error *folder_discard(struct folder *folder, bool goes_on);

/** Move what is written to archives/. If it `goes_on`, that is with the same traces. */
struct error *folder_archive(struct folder *folder, bool goes_on, char **path);

/** NULL while it is nowhere. */
const char *folder_path(const struct folder *folder);

const char *folder_id(const struct folder *folder);

/** The trace in a subfolder. If it is new, the settings are added to those that every trace has. */
struct error *folder_trace(struct folder *folder, const char *subfolder,
			   const struct schema_setting *settings, size_t setting_count,
			   struct trace_writer **out);

/** Write every trace's metadata, and take the first failure to write anything. */
struct error *folder_flush(struct folder *folder);
struct error *folder_take_error(struct folder *folder);

void folder_mark_complete(struct folder *folder, uint64_t time_ns);

/** Says each distinct thing once, here and wherever the folder goes next. Works on a full disk. */
void folder_warn(struct folder *folder, const char *format, ...) PRINTF_LIKE(2, 3);
/** Of what is being written now, and nothing later. */
void folder_note(struct folder *folder, const char *line);
const string_vector *folder_warnings(const struct folder *folder);

/** Say in the coverage what is on from now. */
void folder_cover(struct folder *folder, const struct coverage_period *period);

/**
 * Say in the coverage that a source saw only a part of this process, or none of it. The reason is a
 * clause. With a pid of 0 and no program, it is about the source as a whole. Repeats are ignored.
 */
void folder_miss(struct folder *folder, const char *source, pid_t pid, const char *program,
		 const char *format, ...) PRINTF_LIKE(5, 6);
/** Say in the coverage why a source is not on at all. */
void folder_leave_out(struct folder *folder, const char *source, const char *reason);
/** All that those two were given. */
const struct coverage *folder_misses(const struct folder *folder);
