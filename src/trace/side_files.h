/*
 * A recording's side files are all that Tracelight keeps beside its CTF streams. They lie in a
 * hidden folder, which other readers ignore. docs/formats.md defines each. The names here are paths
 * from the top of the recording, and no other file spells one out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SIDE_FOLDER ".tracelight"
#define SIDE_FILES_VERSION 1

#define VERSION_FILE SIDE_FOLDER "/version"
#define ID_FILE SIDE_FOLDER "/id"
#define WARNINGS_FILE SIDE_FOLDER "/warnings"
#define COVERAGE_FILE SIDE_FOLDER "/coverage"
#define SPANS_FILE SIDE_FOLDER "/spans"
#define CLOCK_FILE SIDE_FOLDER "/clock"
#define INSTRUMENTS_FOLDER SIDE_FOLDER "/instruments"
#define PACKED_SOURCES SIDE_FOLDER "/sources"

/** Exists while the trace is being written. Its writer holds a lock on it. */
#define LIVE_FILE SIDE_FOLDER "/live"

/** Exists while the trace is arriving from another host, and says from where. */
#define ORIGIN_FILE SIDE_FOLDER "/source"

/** One of those paths, from SIDE_FOLDER on. */
static inline const char *side_file_name(const char *file)
{
	return file + sizeof(SIDE_FOLDER);
}

/** For reading, and without waiting if it is a pipe. -1, with errno set, on failure. */
int side_file_open(const char *recording, const char *file);
bool side_file_exists(const char *recording, const char *file);

/* These three take any path, and look for SIDE_FOLDER in it. */
bool is_side_file(const char *path);

/** It tells of one copy of a trace, so each end of a transfer keeps its own. */
bool side_file_is_local(const char *path);

/** Readers need it, so it goes into a pack. */
bool side_file_is_packed(const char *path);

/**
 * LIVE_FILE holds a mark: the clock's value, without its offset, up to which all streams are
 * complete. False if there is none yet, or with errno set if it cannot be written.
 */
bool live_mark_read(int fd, uint64_t *complete_ns);
bool live_mark_write(int fd, uint64_t complete_ns);
