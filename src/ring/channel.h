/*
 * A channel's file, beside its hub: a region with its settings and rules, then every struct ring,
 * then their bytes. The recorder creates it, holds a lock on it, and removes it.
 */
#pragma once

#include "ring/hub.h"
#include "ring/layout.h"
#include "ring/tick_map.h"

enum channel_flags {
	CHANNEL_USES_TSC = 1 << 0,
	CHANNEL_WITH_CALLER = 1 << 1, /* slots keep their first 8 bytes */
	CHANNEL_WITH_IDS = 1 << 2,    /* announcements have the whole of struct identity */
	CHANNEL_WITH_NAMESPACES = 1 << 3,
	CHANNEL_FRUGAL =
		1 << 4, /* the recorder frees the memory of each sub-buffer that it drains */
	CHANNEL_OVERWRITES = 1 << 5,
};

/*
 * A channel has one ring for each CPU, written under rseq, and then its lanes, which are rings that
 * a portable writer locks for one record.
 */
struct ring_geometry {
	uint32_t subbuf_shift;
	uint32_t count_shift;
	uint32_t cpu_count;
	uint32_t lane_count;
};

/* Fixed before the channel takes a slot. */
struct channel_settings {
	struct ring_geometry geometry;
	uint32_t flags;
	uint32_t reserved;
	uint64_t blocking_timeout_ns;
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
	uint32_t is_drained; /* as it fills, rather than kept for snapshots */
	uint32_t is_held_up; /* for who knows how long, so writers are not to wait */
	uint64_t recovery;   /* the inode of the folder that one has begun, or RECOVERY_DONE */
	struct tick_point first_tick, last_tick;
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

/** The next enabled rule after `rule`, or from the first if that is NULL, that takes this class. */
const struct channel_rule *channel_next_rule(struct channel_file *file,
					     const struct channel_rule *rule, const char *name,
					     int level);

enum verdict {
	VERDICT_NEVER,
	VERDICT_ALWAYS,
	VERDICT_FILTERED,
};

/** Whether the channel, as it stands, takes this class. */
enum verdict channel_verdict(struct channel_file *file, const char *name, int level);

#define SUBBUF_SHIFT_MIN 12
#define SUBBUF_SHIFT_MAX 30
#define RING_SHIFT_MAX 36

static inline bool geometry_is_valid(const struct ring_geometry *geometry)
{
	return geometry->subbuf_shift >= SUBBUF_SHIFT_MIN &&
	       geometry->subbuf_shift <= SUBBUF_SHIFT_MAX && geometry->count_shift >= 1 &&
	       geometry->count_shift <= RING_SHIFT_MAX - geometry->subbuf_shift &&
	       geometry->cpu_count >= 1 && geometry->cpu_count < geometry->lane_count &&
	       geometry->lane_count <= UINT16_MAX;
}

static inline uint64_t geometry_subbuf_size(const struct ring_geometry *geometry)
{
	return 1ULL << geometry->subbuf_shift;
}

static inline uint64_t geometry_ring_size(const struct ring_geometry *geometry)
{
	return 1ULL << (geometry->subbuf_shift + geometry->count_shift);
}

static inline uint32_t geometry_ring_count(const struct ring_geometry *geometry)
{
	return geometry->cpu_count + geometry->lane_count;
}

/* Where a ring's bytes start in the channel's file, after the region and every struct ring. */
static inline uint64_t geometry_data_offset(const struct ring_geometry *geometry, uint32_t ring)
{
	uint64_t headers = geometry_ring_count(geometry) * sizeof(struct ring);
	return REGION_SIZE + (headers + REGION_PAGE - 1) / REGION_PAGE * REGION_PAGE +
	       ring * geometry_ring_size(geometry);
}

/* Lanes beyond one for each CPU are used only while others are held, so they keep no memory. */
static inline bool geometry_is_spare(const struct ring_geometry *geometry, uint32_t ring)
{
	return ring >= 2 * geometry->cpu_count;
}
