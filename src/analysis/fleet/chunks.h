/*
 * What is loaded as one trace: a recording, or one chunk of a rotating session. They are the same
 * whichever folder above or inside them is named, so none counts twice for being reached two ways.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct chunk {
	const char *path;    /* absolute */
	const char *name;    /* its folder's, after its session's if it is in archives/ */
	string_vector parts; /* what to read; they are in the arena */
	bool is_archived;
	bool is_open; /* it may still grow */
};

/** Zero it. */
struct chunks {
	struct arena *arena;
	VECTOR(struct chunk) all;
	bool may_get_more; /* a recorder is at work, or one that would not say */
};

#define AUTO_CHUNKS __attribute__((cleanup(chunks_fini)))

/** Add those at or below the path, in order of name. */
struct error *chunks_find(struct chunks *chunks, const char *path);
void chunks_fini(struct chunks *chunks);
