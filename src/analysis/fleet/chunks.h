/*
 * Finds the "chunks" under a folder. A chunk is what the fleet loads as one trace: a recording, or
 * one part of a rotating session. The chunks are the same whichever folder above or inside them is
 * named, so none is counted twice for being reached in two ways.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct chunk {
	const char *path;    /* absolute */
	const char *name;    /* its folder's name, or SESSION/NAME if it is in archives/ */
	string_vector parts; /* what to read; they are in the arena */
	bool is_archived;
	bool is_open; /* it may still grow */
};

/** A zeroed one is empty. */
struct chunks {
	struct arena *arena;
	VECTOR(struct chunk) all;
	bool may_get_more; /* a recorder is still running, or may be */
};

/** Add the chunks at or below a path, in order of name. */
struct error *chunks_find(struct chunks *chunks, const char *path);
void chunks_fini(struct chunks *chunks);
