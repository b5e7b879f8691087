/*
 * The recorder's side of a channel in one hub. The channel is a file in shared memory that holds
 * its rings, and the rules and trackers that programs apply for themselves. It takes one of the
 * hub's slots, by which programs find the file.
 */
#pragma once

#include "base/text.h"
#include "inprocess/ring/channel.h"
#include "inprocess/ring/reader.h"
#include "record/recorder/user/hub_link.h"

struct channel_ring {
	struct ring_reader reader; /* at its start */
	enum bank_kind kind;
	uint32_t tier;
	uint32_t cpu; /* for a spare ring, any */
};

struct hub_channel {
	struct hub_link *link;
	int slot;
	uint32_t generation;
	int fd; /* locked, which says that the channel is not abandoned */
	struct channel_file *file;
	size_t size;
	struct channel_settings settings;
	VECTOR(struct channel_ring) rings; /* the largest first */

	/* Our own copies of what is in the file, which programs could change. */
	VECTOR(struct channel_rule *) rules;
	VECTOR(uint32_t) tracker;
	uint32_t tracker_changes;
	struct hub_channel *next_held;
};

/** Inactive, with no rules. The label is kept for recovery. */
struct error *hub_channel_open(struct hub_link *link, const struct channel_settings *settings,
			       const struct text *label, struct hub_channel **out);

/** Take over the channel in a slot if its recorder has died; otherwise *out is NULL. */
struct error *hub_channel_adopt(struct hub_link *link, int slot, struct hub_channel **out);

/** Free the slot and the memory. */
void hub_channel_close(struct hub_channel *channel);

/** Let go of an adopted channel, leaving it as it was. */
void hub_channel_abandon(struct hub_channel *channel);

/** Publish the channel's rules and the session's trackers, and set every class's flag by them. */
struct error *hub_channel_update(struct hub_channel *channel, const struct session_config *session,
				 const struct channel *config, bool is_active);

/** Set the flags again, for classes whose programs could not read the rules themselves. */
void hub_channel_set_flags(struct hub_channel *channel);

static inline struct region_view hub_channel_view(const struct hub_channel *channel)
{
	return (struct region_view){ &channel->file->region,
				     channel->settings.geometry.region_size };
}
