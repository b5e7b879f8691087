#include "record/recorder/config.h"

#include "base/format/units.h"
#include "base/pattern.h"
#include "inprocess/ring/channel.h"

#include <string.h>

/* 32 MiB hold a quarter of a second at five million events a second. */
#define DEFAULT_SUBBUF_SHIFT 19
#define DEFAULT_COUNT_SHIFT 6
#define DEFAULT_COUNT_SHIFT_MIN 2

/* Kernel buffers are allocated whether they are used or not, so large machines get smaller ones. */
#define DEFAULT_KERNEL_TOTAL (256ULL << 20)

static void say_nothing(const char *format, ...)
{
	(void)format;
}

struct session_config *session_config_new(const char *name)
{
	struct arena *arena = arena_new();
	struct session_config *session = ARENA_NEW(arena, struct session_config);
	session->arena = arena;
	session->name = arena_strdup(arena, name);
	session->consumer_count = 1;
	session->sampling = DEFAULT_SAMPLING;
	session->notify = say_nothing;
	return session;
}

void session_config_free(struct session_config *session)
{
	vector_foreach(channel, &session->channels) {
		vector_foreach(rule, &(*channel)->rules)
			vector_fini(&rule->exclusions);
		vector_fini(&(*channel)->rules);
		vector_fini(&(*channel)->contexts);
	}
	vector_fini(&session->channels);
	vector_fini(&session->instruments);
	for (int domain = 0; domain < DOMAIN_COUNT; domain++)
		for (int id = 0; id < TRACKED_ID_COUNT; id++)
			vector_fini(&session->trackers[domain][id].ids);
	arena_free(session->arena);
}

struct channel *session_add_channel(struct session_config *session, enum domain_kind domain,
				    const char *name)
{
	struct channel *channel = ARENA_NEW(session->arena, struct channel);
	channel->name = arena_strdup(session->arena, name);
	channel->domain = domain;
	channel->is_enabled = true;
	vector_push(&session->channels, channel);
	return channel;
}

struct channel *session_find_channel(const struct session_config *session, enum domain_kind domain,
				     const char *name)
{
	vector_foreach(channel, &session->channels)
		if ((*channel)->domain == domain && strcmp((*channel)->name, name) == 0)
			return *channel;
	return NULL;
}

static uint32_t shift_for(uint64_t value)
{
	return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1);
}

static struct buffer_shifts default_shifts(const struct channel *channel)
{
	struct buffer_shifts shifts = { DEFAULT_SUBBUF_SHIFT, DEFAULT_COUNT_SHIFT };
	// The command waits while these are allocated. Half holds 80 ms of nothing but system
	// calls.
	if (channel->domain == DOMAIN_KERNEL && channel->is_implied && !channel->overwrites &&
	    !channel->subbuf_size)
		shifts.count--;
	uint64_t cpus = channel->domain == DOMAIN_KERNEL ? sysconf(_SC_NPROCESSORS_ONLN) : 0;
	while (shifts.count > DEFAULT_COUNT_SHIFT_MIN &&
	       cpus << (shifts.subbuf + shifts.count) > DEFAULT_KERNEL_TOTAL)
		shifts.count--;
	return shifts;
}

struct error *channel_buffer_shifts(const struct channel *channel, struct buffer_shifts *out)
{
	struct buffer_shifts defaults = *out = default_shifts(channel);
	if (channel->subbuf_size) {
		out->subbuf = MAX(shift_for(channel->subbuf_size), SUBBUF_SHIFT_MIN);
		// Larger sub-buffers come in smaller numbers.
		if (out->subbuf > defaults.subbuf)
			out->count = MAX((int)(defaults.subbuf + defaults.count - out->subbuf),
					 DEFAULT_COUNT_SHIFT_MIN);
	}
	if (channel->subbuf_count)
		out->count = MAX(shift_for(channel->subbuf_count), 1);

	if (out->subbuf > SUBBUF_SHIFT_MAX)
		return error_new(ERROR_USAGE, "a sub-buffer can be at most %s",
				 format_size(1ULL << SUBBUF_SHIFT_MAX).text);
	if (out->subbuf + out->count > RING_SHIFT_MAX)
		return error_new(ERROR_USAGE, "a CPU's sub-buffers can be at most %s together",
				 format_size(1ULL << RING_SHIFT_MAX).text);
	return NULL;
}

bool rule_matches(const struct rule *rule, const char *name, int level)
{
	vector_foreach(exclusion, &rule->exclusions)
		if (pattern_matches(*exclusion, name, strlen(name)))
			return false;
	return pattern_matches(rule->pattern, name, strlen(name)) &&
	       (rule->level_match == LEVEL_ANY || level == rule->level ||
		(rule->level_match == LEVEL_OR_WORSE && level < rule->level));
}
