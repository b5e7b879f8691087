/*
 * Listing the running programs that have tracepoints, as far as this user may see them. These are
 * the targets that `tracelight session` offers to trace.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "ctf/write/schema.h"

struct target_event {
	struct schema_event schema;
	bool is_enabled; /* in some channel of some session */
};

struct target {
	pid_t pid;
	uid_t uid;
	const char *program; /* the path of its executable */
	struct target_event *events;
	size_t event_count;
};

typedef VECTOR(struct target) target_vector;

/** By pid, each with its events by name. All but the vector itself is in the arena. */
struct error *targets_list(struct arena *arena, target_vector *targets);
