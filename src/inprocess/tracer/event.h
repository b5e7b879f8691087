/*
 * The tracer's state for each event that a program defines. It lies in room that the program's own
 * `struct tracelight_abi_event` sets aside, so the library allocates nothing for an event.
 */
#pragma once

#include "inprocess/ring/catalog.h"
#include "inprocess/tracer/process.h"

#pragma GCC visibility push(hidden)

struct event_state {
	/*
	 * A process may have several hubs. The primary one is the only private hub that records the
	 * event, or else the home's. The fast paths apply while exactly one of its channels records
	 * the event and `other_flag`, which is the home's, is 0. Only the writers change after
	 * registration, and each is checked before use.
	 */
	const struct ring_writer *fixed_writer; /* if every record for it has the fixed shape */
	const struct ring_writer *sole_writer;
	const struct ring_writer *filtering_writer; /* if that channel has filters for it */
	const uint32_t *primary_flag;
	const uint32_t *other_flag;
	struct record_shape fixed_shape;
	uint32_t primary_class_id;
	int32_t primary; /* -1 for none */

	uint32_t slots_size; /* without the caller's address */
	uint32_t piece_count;
	bool is_registered;

	/* For each hub. A class that has no room in the catalog has id 0, and its flags here. */
	uint32_t class_ids[ATTACHMENT_LIMIT];
	uint32_t uncatalogued[ATTACHMENT_LIMIT];

	/* These are for linkage.c. */
	uint32_t provider_count;
	struct tracelight_abi_event *next_provided;
} __attribute__((may_alias));

static inline struct event_state *event_state(struct tracelight_abi_event *event)
{
	_Static_assert(sizeof(struct event_state) <= sizeof(event->library_state), "ABI");
	return (struct event_state *)event->library_state;
}

static inline struct catalog_entry *event_entry(const struct event_state *state, int attachment)
{
	return (struct catalog_entry *)((char *)window_view(&attachments[attachment].catalog)
						.region +
					CATALOG_OFFSET(state->class_ids[attachment]));
}

static inline union class_flags event_flags(const struct event_state *state, int attachment)
{
	if (unlikely(!state->class_ids[attachment]))
		return (union class_flags){ .enabled = state->uncatalogued[attachment] };
	return (union class_flags){ __atomic_load_n(&event_entry(state, attachment)->flags.both,
						    __ATOMIC_RELAXED) };
}

static inline bool field_has_piece(const struct tracelight_abi_field *field)
{
	return field->shape != TRACELIGHT_ABI_INTEGER && field->shape != TRACELIGHT_ABI_FLOAT;
}

static inline uint32_t field_slot_size(const struct tracelight_abi_field *field)
{
	return field_has_piece(field) ? sizeof(uint32_t) : field->size;
}

extern const uint32_t flag_off;

/** Put the event in every hub's catalog and point it at its flag, once. Needs the lock. */
void event_register(struct tracelight_abi_event *event);

/* The values of one event, laid out as <tracelight/detail/abi.h> describes. */
struct event_values {
	const void *slots; /* NULL to count the event as lost */
	const struct tracelight_abi_piece *pieces;
	bool has_unwritten; /* the fields that only filters see follow the others */
	bool waits;	    /* it waits for room, even if the channel does not */
};

/** The general form of tracelight_abi_emit(), with no fast path. */
void event_emit(struct tracelight_abi_event *event, const struct event_values *values);

/* These are safe in signal handlers, and may change errno. */

/** Whether the channel's tracker takes this process. */
bool tracker_admits(int attachment, int slot, const struct ring_writer *writer);

enum admission {
	REFUSED,
	ADMITTED,
	UNDECIDABLE, /* the channel has no room for the filters' bindings */
};

enum admission filters_admit(const struct tracelight_abi_event *event, uint32_t *binding_offset,
			     uint32_t class_id, const struct ring_writer *writer,
			     const struct event_values *values);

/** What identifies the program or library that this address is in. Needs the lock. */
uint64_t object_key_at(const void *address);

#pragma GCC visibility pop
