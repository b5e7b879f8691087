/*
 * A channel is a set of rings, with the rules that say which events go into them. Each has a file
 * in shared memory beside its hub (hub.h). The file begins with a region (region.h) that holds the
 * settings and rules, and the rings follow (geometry.h). The recorder creates the file, holds a
 * lock on it, and removes it.
 */
#pragma once

#include "inprocess/ring/geometry.h"
#include "inprocess/ring/hub.h"
#include "inprocess/ring/tick_map.h"

enum channel_flags {
	/* Records are dated by ticks_read(), and not in nanoseconds. */
	CHANNEL_USES_TICKS = 1 << 0,
	/* Records keep the address of the tracepoint's caller, the first 8 bytes of their slots. */
	CHANNEL_WITH_CALLER = 1 << 1,
	/* Announcements have the user and group ids. */
	CHANNEL_WITH_IDS = 1 << 2,
	/* Announcements have all the namespaces. */
	CHANNEL_WITH_NAMESPACES = 1 << 3,
	/* The recorder frees the memory of each sub-buffer that it has drained. */
	CHANNEL_FREES_DRAINED = 1 << 4,
	/* A full ring overwrites its oldest records, rather than lose new ones. */
	CHANNEL_OVERWRITES = 1 << 5,
	/* Writers wait for room though the user did not ask, so only while the recorder runs. */
	CHANNEL_BLOCKS_BY_DEFAULT = 1 << 6,
	/* Announcements have the pid namespace. It is read at load, so no sandbox can forbid it. */
	CHANNEL_WITH_PID_NAMESPACE = 1 << 7,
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

	/* The offsets here are in the region. */
	uint32_t is_active;
	uint32_t first_rule; /* the offset of a list, whose rules are switched but never removed */
	uint32_t rule_changes; /* counts changes to the rules and to is_active */
	uint32_t tracker;      /* the offset of a channel_tracker; 0 to record every process */

	/* These let another recorder recover the rings if this one dies. */
	uint32_t label, label_size; /* strings: the session, path and channel, then the contexts */
	uint32_t is_drained;	    /* false if the rings are only kept for snapshots */
	uint32_t is_output_full;    /* the recorder cannot write, so writers must not wait for it */
	uint64_t recovery; /* the inode of the folder being recovered to, or RECOVERY_DONE */
	struct tick_point first_tick, last_tick;

	/* The last process that had to use smaller rings than the first tier's. */
	int32_t downsized_pid;
	char downsized_name[16];
};

#define RECOVERY_DONE UINT64_MAX

/* A rule selects classes by name and level, and may filter their events. */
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

/*
 * A tracker limits a channel to some processes. A process must be listed under each kind that has
 * its bit set in `kinds`.
 */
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
