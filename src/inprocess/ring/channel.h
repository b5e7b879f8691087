/*
 * A channel's file, beside its hub: a region with its settings and rules, and then its rings.
 * The recorder creates it, holds a lock on it, and removes it.
 */
#pragma once

#include "inprocess/ring/geometry.h"
#include "inprocess/ring/hub.h"
#include "inprocess/ring/tick_map.h"

enum channel_flags {
	CHANNEL_USES_TICKS = 1 << 0,
	CHANNEL_WITH_CALLER = 1 << 1, /* slots keep their first 8 bytes */
	CHANNEL_WITH_IDS = 1 << 2,    /* announcements have the whole of struct identity */
	CHANNEL_WITH_NAMESPACES = 1 << 3,
	CHANNEL_FREES_DRAINED =
		1 << 4, /* the recorder frees the memory of each sub-buffer that it drains */
	CHANNEL_OVERWRITES = 1 << 5,
	CHANNEL_BLOCKS_BY_DEFAULT = 1
				    << 6, /* and so hardly at all for a recorder that is stopped */
	CHANNEL_WITH_PID_NAMESPACE = 1 << 7, /* which alone takes no system call in a sandbox */
};

#define CHANNEL_IDENTITY_FLAGS \
	(CHANNEL_WITH_IDS | CHANNEL_WITH_NAMESPACES | CHANNEL_WITH_PID_NAMESPACE)

/* Fixed before the channel takes a slot. */
struct channel_settings {
	struct ring_geometry geometry;
	uint32_t flags;
	uint64_t blocking_timeout_ns;
	uint64_t lockable_size; /* what /dev/shm can spare a program that locks all that it maps */
};

struct channel_file {
	struct region region;
	struct channel_settings settings;

	uint32_t is_active;
	uint32_t first_rule;   /* struct channel_rule; rules are only added, or switched */
	uint32_t rule_changes; /* counts both, and changes to is_active */
	uint32_t tracker;      /* struct channel_tracker; 0 to take every process */

	/* For recovery. The label is strings: session, path, channel, then contexts. */
	uint32_t label, label_size;
	uint32_t is_drained;	 /* as it fills, rather than kept for snapshots */
	uint32_t is_output_full; /* for who knows how long, so writers are not to wait */
	uint64_t recovery;	 /* the inode of the folder that one has begun, or RECOVERY_DONE */
	struct tick_point first_tick, last_tick;

	/* The last process that had no room for the first tier of rings. */
	int32_t downsized_pid;
	char downsized_name[16];
};

#define RECOVERY_DONE UINT64_MAX

struct channel_rule {
	uint32_t next;
	uint32_t is_enabled;
	int32_t lowest_level, highest_level;
	uint32_t filter; /* a struct filter; 0 for none */
	uint32_t patterns_size;
	char patterns[]; /* strings: the one to match, then those not to */
};

enum tracker_kind {
	TRACKER_PID,
	TRACKER_UID,
	TRACKER_GID,
	TRACKER_ANCESTOR, /* the process itself, or one above it */
	TRACKER_PID_NAMESPACE,
	TRACKER_KINDS,
};

/* A process must be listed under each kind that has its bit set. */
struct channel_tracker {
	uint32_t kinds;
	uint32_t count;
	struct {
		uint32_t kind, id;
	} entries[];
};

/**
 * The next enabled rule after `rule`, or from the first if that is NULL, that takes this class. The
 * view is of the channel's file.
 */
const struct channel_rule *channel_next_rule(struct region_view view,
					     const struct channel_rule *rule, const char *name,
					     int level);

enum verdict {
	VERDICT_NEVER,
	VERDICT_ALWAYS,
	VERDICT_FILTERED,
};

/** Whether the channel, as it stands, takes this class. */
enum verdict channel_verdict(struct region_view view, const char *name, int level);
