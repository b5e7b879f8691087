/* What the library keeps in each of a program's events. It holds no memory of its own for them. */
#pragma once

#include "tracer/process.h"

#pragma GCC visibility push(hidden)

struct event_state {
	/* The one channel that takes the event, if there is just one; `enabled` is its hub's flag.
	 */
	const struct ring_writer *sole_writer;
	/* The same, if every record for it has this shape. */
	const struct ring_writer *fixed_writer;
	struct record_shape fixed_shape;
	uint32_t sole_class_id;
	uint32_t slots_size; /* without the caller's address */
	uint32_t piece_count;
	bool is_registered;

	/* By attachment. A class that its catalog has no room for has id 0, and flags kept here. */
	uint32_t class_ids[HUBS_PER_PROCESS];
	uint32_t uncatalogued[HUBS_PER_PROCESS];

	/* linkage.c */
	uint32_t provider_count;
	struct tracelight_abi_event *next_provided;
} __attribute__((may_alias));

static inline struct event_state *event_state(struct tracelight_abi_event *event)
{
	_Static_assert(sizeof(struct event_state) <= sizeof(event->library_state), "ABI");
	return (struct event_state *)event->library_state;
}

extern const uint32_t flag_off;

/** Put the event in every hub's catalog and point it at its flag, once. Needs the lock. */
void event_register(struct tracelight_abi_event *event);

/** The channels of one attachment that take the event now, a bit each. */
uint32_t event_channels(const struct event_state *state, int attachment);

/** tracelight_abi_emit() in full. With `slots` NULL, counts the event as lost. */
void event_emit(struct tracelight_abi_event *event, const void *slots,
		const struct tracelight_abi_piece *pieces, bool waits);

#pragma GCC visibility pop
