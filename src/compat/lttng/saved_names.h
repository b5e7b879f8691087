/* What reading and writing saved sessions must agree on. */
#pragma once

#include <stdint.h>

#define SAVED_VERSION 1
#define SAVED_INSTRUCTION "?tracelight"

/* A number of a channel: its element holds the member's value divided by the scale. */
struct saved_number {
	const char *element, *key;
	uint64_t scale;
};

extern const struct saved_number saved_channel_numbers[6];
extern const char *const saved_tracker_attributes[6];
