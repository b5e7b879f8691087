/*
 * The side files of a recording: all that Tracelight keeps beside the CTF streams. They lie in a
 * hidden folder, which other readers ignore. docs/formats.md defines each. Paths are from the top
 * of the recording.
 */
#pragma once

#define SIDE_FOLDER ".tracelight"

/** Exists while the trace is being written. Its writer holds a lock on it. */
#define LIVE_FILE SIDE_FOLDER "/live"

/** Exists while the trace is arriving from another host, and says from where. */
#define SOURCE_FILE SIDE_FOLDER "/source"
