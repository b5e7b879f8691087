/* What to record, and with what buffers. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_CHANNEL "channel0"

struct channel_settings {
	/* For each CPU. 0 takes the domain's default; others are rounded up to a power of two. */
	uint64_t subbuf_size;
	uint64_t subbuf_count;
	bool is_blocking;
	string_vector contexts;
};

struct recording_settings {
	const char *path;
	struct channel_settings channel;
	string_vector tracepoints; /* patterns */
	string_vector syscalls;	   /* patterns */
	/* The user named nothing, so what cannot be had, or matches nothing, is no fault. */
	bool is_default;
	/** Tell the user something now. */
	void (*notify)(const char *format, ...) PRINTF_LIKE(1, 2);
};

struct buffer_shifts {
	uint32_t subbuf, count;
};

/** The channel's sizes as powers of two. What it leaves open keeps the default's total, if it can.
 */
struct error *channel_buffer_shifts(const struct channel_settings *channel,
				    struct buffer_shifts defaults, struct buffer_shifts *out);
