/*
 * The folder that a recording goes into: one CTF trace for each domain, and the side files that
 * trace/side_files.h describes.
 *
 * A struct folder lasts as long as its recorder, and may write to several places in turn: each
 * snapshot, and each chunk of a rotated session, is a whole trace of its own. It has a path only
 * between folder_begin() and folder_end(). Warnings and coverage are remembered, and are written
 * again wherever it next begins.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/write/writer.h"
#include "trace/coverage.h"
#include "trace/instruments/dtracelet.h"

struct folder;

/** Until it begins, its traces drop what they are given. */
struct folder *folder_new(const char *trace_name);
void folder_free(struct folder *folder);

/** Have these lines, which may be NULL, written wherever it begins. */
void folder_keep_spans(struct folder *folder, const char *lines);
void folder_keep_instruments(struct folder *folder, const dtracelet_vector *instruments);

/** Start new traces at `path`. If that is not empty, fail or, if `appends`, use a subfolder. */
struct error *folder_begin(struct folder *folder, const char *path, bool appends);

/** The path that folder_begin() would use: `path`, or its next run-N. The caller frees it. */
char *folder_for_run(const char *path, bool appends);

/** Fails if the folder has anything in it. */
struct error *folder_check_empty(const char *path);

/** Close the files, and let readers see that the recording is over. */
void folder_end(struct folder *folder);

/** Delete everything written. It then starts new traces if it `goes_on`, and otherwise ends. */
struct error *folder_discard(struct folder *folder, bool goes_on);

/** Move what is written to archives/. If it `goes_on`, that is with the same traces. */
struct error *folder_archive(struct folder *folder, bool goes_on, char **path);

/** NULL unless it has begun. */
const char *folder_path(const struct folder *folder);

const char *folder_id(const struct folder *folder);

/** The trace in a subfolder. If it is new, the settings are added to those that every trace has. */
struct error *folder_trace(struct folder *folder, const char *subfolder,
			   const struct schema_setting *settings, size_t setting_count,
			   struct trace_writer **out);

/** Write every trace's metadata, and take the first failure to write anything. */
struct error *folder_flush(struct folder *folder);
bool folder_has_error(const struct folder *folder);
struct error *folder_take_error(struct folder *folder);

/** Tell live readers that no event before this time is still to come. */
void folder_mark_complete(struct folder *folder, uint64_t time_ns);

/** Add a warning to this trace and to later chunks, unless it is a repeat. Works on a full disk. */
void folder_warn(struct folder *folder, const char *format, ...) PRINTF_LIKE(2, 3);
/** Add a warning to this chunk or snapshot alone. */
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
/** All that folder_miss() and folder_leave_out() were given. */
const struct coverage *folder_misses(const struct folder *folder);
