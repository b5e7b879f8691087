/*
 * A recorder is the one writer of a session's trace. It has a source for each channel (source.h),
 * which fills rings, and a drain for each source (drain/drain.h), which turns the rings' records
 * into CTF streams in the trace's folder (folder.h). What to record comes from a config (config.h).
 *
 * It has no loop of its own: `record` and the daemon call recorder_poll() every few milliseconds.
 * One thread makes all the calls on all the recorders of a process, and must live as long as they
 * do, because the kernel tells programs of that thread's death.
 */
#pragma once

#include "record/recorder/config.h"
#include "record/recorder/drain/drain.h"

struct recorder;

/** Make the folder and the buffers. Nothing is traced yet. The config must outlive the recorder. */
struct error *recorder_open(const struct session_config *session, struct recorder **out);
void recorder_close(struct recorder *recorder);
DEFINE_AUTO(recorder_close, struct recorder *)

/**
 * Take in a change to the config: new channels and rules, switches, trackers. It has taken effect
 * on return. After an error, undo the change in the config and call this again.
 */
struct error *recorder_update(struct recorder *recorder);

struct error *recorder_start(struct recorder *recorder);

/** For SCOPE_CHILDREN, before the child calls exec: dump its state, and start the collectors. */
struct error *recorder_attach_child(struct recorder *recorder, pid_t child);

/** Pause. In normal mode everything recorded so far is in the files on return. */
struct error *recorder_stop(struct recorder *recorder);

/**
 * Drain the rings, and say how soon to do so again; a stopped recorder needs no polling. An error
 * means that the trace cannot be written: stop the recorder.
 */
struct error *recorder_poll(struct recorder *recorder, uint64_t *wait_ns);

/** Sleep until a signal, the time, or a ring of SCOPE_CHILDREN filling up. */
void recorder_wait(struct recorder *recorder, uint64_t wait_ns);

/** Stop, and review the recording: adds warnings, such as for patterns that matched nothing. */
struct error *recorder_finish(struct recorder *recorder);

/** Forget what is in the rings and, in normal mode, in the current chunk. */
struct error *recorder_clear(struct recorder *recorder);

/** Close the current chunk and move it under archives/. *path is the caller's to free. */
struct error *recorder_rotate(struct recorder *recorder, char **path);

struct snapshot_request {
	const char *path;    /* a new or empty folder */
	uint64_t size_limit; /* about how many bytes of rings to take in all; 0 for no limit */
	uint64_t begin_ns, end_ns; /* on CLOCK_MONOTONIC; 0 for no bound */
};

/** In snapshot mode, write what the rings hold as a trace of its own. They keep it. */
struct error *recorder_snapshot(struct recorder *recorder, const struct snapshot_request *request);

/** Remove the trace, when there turned out to be nothing to record. */
void recorder_discard(struct recorder *recorder);

/** Its random id, and its folder, which is NULL while it writes nothing. */
const char *recorder_id(const struct recorder *recorder);
const char *recorder_path(const struct recorder *recorder);

/** Since the recorder opened. With `channel` NULL, of all channels. */
struct drain_totals recorder_totals(const struct recorder *recorder, const struct channel *channel);

/** Add the trace's warnings and the processes that were missed, with new text in the arena. */
void recorder_list_warnings(const struct recorder *recorder, struct arena *arena,
			    string_vector *warnings);
