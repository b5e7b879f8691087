#include "session/settings.h"

#include "base/units.h"
#include "ring/hub.h"

#define DEFAULT_COUNT_SHIFT_MIN 2

static uint32_t shift_for(uint64_t value)
{
	return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1);
}

struct error *channel_buffer_shifts(const struct channel_settings *channel,
				    struct buffer_shifts defaults, struct buffer_shifts *out)
{
	*out = defaults;
	if (channel->subbuf_size) {
		out->subbuf = MAX(shift_for(channel->subbuf_size), SUBBUF_SHIFT_MIN);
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
