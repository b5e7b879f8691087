/*
 * Lanes are made in the order in which the trace happens to need them. This module sorts them for
 * showing, puts them in groups such as one for each process, and names both. Call it with the
 * timeline's lock held.
 */
#pragma once

#include "analysis/timeline/timeline.h"

enum group_kind {
	GROUP_LOSS,
	GROUP_INSTRUMENT,
	GROUP_CPUS,
	GROUP_PROCESS,
	GROUP_OTHER, /* bystanders, idle threads, and threads whose process is unknown */
};

struct lane_group {
	uint32_t id; /* that of its oldest lane */
	enum group_kind kind;
	const char *name;
	const char *instrument; /* its id; NULL in other kinds */
	const char *host;	/* NULL or empty unless the trace has several */
	int32_t pid;
	const struct lane **lanes;
	size_t lane_count;
	uint64_t item_count;
};

typedef VECTOR(struct lane_group) lane_group_vector;

void timeline_lay_out(struct arena *arena, const struct timeline *timeline,
		      lane_group_vector *groups);

/** A bystander's states are hidden, since the trace lacks most of its context switches. */
bool lane_is_shown(const struct timeline *timeline, const struct lane *lane);

uint64_t lane_item_count(const struct lane *lane);

const char *lane_name(struct arena *arena, const struct timeline *timeline,
		      const struct lane *lane);

/** The thread that the lane is named for, or NULL if it has a name of its own. */
const struct timeline_thread *lane_own_thread(const struct timeline *timeline,
					      const struct lane *lane);
