/*
 * Saving what the rings of a dead recorder still hold. A channel's rings are a file in shared
 * memory, so they outlive their recorder. The file has a label that names the session and its
 * folder, and each ring has a journal that says how much of it was written out. Such a channel is
 * called abandoned.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

struct recovered_channel {
	const char *session, *channel;
	const char *path; /* of the trace that was written */
	uint64_t events, lost;
};

typedef VECTOR(struct recovered_channel) recovered_vector;

/**
 * Write out and free every abandoned user-space channel of this home, or only those of the session
 * with this name. Each goes in a new subfolder of `path` or, if that is NULL, of its session's own
 * folder, where it reads as one with what was written before.
 */
struct error *recover_channels(struct arena *arena, const char *session_name, const char *path,
			       recovered_vector *recovered);

/** The names of the sessions that have such channels. Until recovered, they go on filling. */
struct error *abandoned_sessions(struct arena *arena, string_vector *names);
