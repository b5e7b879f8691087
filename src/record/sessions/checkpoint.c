/*
 * Undoing a request that failed part way. Channels, rules and contexts are only ever added, so
 * going back means shortening lists and resetting values.
 */
#include "record/sessions/state.h"

struct saved_channel {
	struct channel settings;
	bool *rule_was_enabled;
};

struct checkpoint {
	size_t channel_count;
	struct saved_channel *channels;
	struct tracker trackers[DOMAIN_COUNT][TRACKED_ID_COUNT];
};

struct checkpoint *checkpoint_take(struct arena *arena, const struct session_config *config)
{
	struct checkpoint *saved = ARENA_NEW(arena, struct checkpoint);
	saved->channel_count = config->channels.count;
	saved->channels = ARENA_ARRAY(arena, struct saved_channel, saved->channel_count);
	for (size_t i = 0; i < saved->channel_count; i++) {
		const struct channel *channel = config->channels.items[i];
		bool *was_enabled = ARENA_ARRAY(arena, bool, channel->rules.count);
		saved->channels[i] = (struct saved_channel){ *channel, was_enabled };
		vector_foreach(rule, &channel->rules)
			*was_enabled++ = rule->is_enabled;
	}
	for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
		for (int id = 0; id < TRACKED_ID_COUNT; id++) {
			struct tracker *copy = &saved->trackers[domain][id];
			*copy = config->trackers[domain][id];
			if (copy->ids.count)
				copy->ids.items = arena_copy(arena, copy->ids.items,
							     copy->ids.count * sizeof(uint32_t));
		}
	}
	return saved;
}

static void cut_rules(struct channel *channel, size_t count)
{
	while (channel->rules.count > count) {
		struct rule *last = &channel->rules.items[--channel->rules.count];
		vector_fini(&last->exclusions);
	}
}

static void restore_channel(struct channel *channel, const struct saved_channel *saved)
{
	struct channel restored = saved->settings;
	cut_rules(channel, restored.rules.count);
	for (size_t i = 0; i < channel->rules.count; i++)
		channel->rules.items[i].is_enabled = saved->rule_was_enabled[i];
	channel->contexts.count = restored.contexts.count;
	// The lists may have moved as they grew.
	restored.rules = channel->rules;
	restored.contexts = channel->contexts;
	*channel = restored;
}

void checkpoint_restore(const struct checkpoint *checkpoint, struct session_config *config)
{
	while (config->channels.count > checkpoint->channel_count) {
		struct channel *added = config->channels.items[--config->channels.count];
		cut_rules(added, 0);
		vector_fini(&added->rules);
		vector_fini(&added->contexts);
	}
	for (size_t i = 0; i < config->channels.count; i++)
		restore_channel(config->channels.items[i], &checkpoint->channels[i]);
	for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
		for (int id = 0; id < TRACKED_ID_COUNT; id++) {
			const struct tracker *saved = &checkpoint->trackers[domain][id];
			struct tracker *tracker = &config->trackers[domain][id];
			tracker->is_limited = saved->is_limited;
			tracker->ids.count = 0;
			vector_append(&tracker->ids, saved->ids.items, saved->ids.count);
		}
	}
}
