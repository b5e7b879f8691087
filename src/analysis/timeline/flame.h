/*
 * Builds a flame graph from lanes of a timeline: a tree of callers and callees, with the samples or
 * the time that each had in a range. A lane of stacks gives its frames, and a lane of spans or
 * functions gives its nested slices.
 */
#pragma once

#include "analysis/timeline/timeline.h"

#define FLAME_NODE_LIMIT 500000

struct flame_node {
	uint32_t parent; /* an earlier node; 0 for the root itself */
	uint32_t name;	 /* a text */
	uint32_t frame;	 /* the first frame seen of its function; 0 for a span */
	uint64_t total;	 /* in it and in all below it */
	uint64_t self;	 /* set by flame_finish() */
};

/** Set `from_ns`, `to_ns`, `is_of_profilers` and `keeps_replaced_samples`, and zero the rest. */
struct flame {
	int64_t from_ns, to_ns;
	bool is_of_profilers; /* all its lanes have periods */
	bool keeps_replaced_samples;

	uint64_t period_ns;		 /* of the latest sample */
	bool has_mixed_periods;		 /* if so, it counts nanoseconds and not samples */
	bool has_untimed;		 /* some spans were left out, as their ends are in doubt */
	VECTOR(struct flame_node) nodes; /* the root first */
	struct id_map children;		 /* by parent and name */
	struct id_map amounts;		 /* of the stacks met so far, by label */
	bool is_pruned; /* some nodes were left out, and count as their parents' own */
};

void flame_fini(struct flame *flame);

/** Whether a lane can be added to a flame graph; and whether it counts time rather than samples. */
bool lane_has_flame(const struct lane *lane);
bool lane_flame_is_timed(const struct lane *lane);

void flame_add_lane(struct flame *flame, struct timeline *timeline, const struct lane *lane);

/** Prune the tree to its `node_limit` largest nodes, and work out each one's `self`. */
void flame_finish(struct flame *flame, const struct timeline *timeline, size_t node_limit);
