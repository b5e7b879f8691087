/*
 * The catalog is the list of event classes in a hub (hub.h). A class is an event's name, level and
 * fields, and is listed once however many processes or libraries define it. Its entry also holds
 * its enable flags, which tracepoints read directly. Entries are added without a lock and never
 * change, apart from their flags and bindings.
 *
 * A class's description is packed, and its strings end with a NUL:
 *
 *     name, i32 level, model URI, then for each field:
 *         name, u8 shape, u8 size, u16 flags, u32 count, u32 label count, then for each label:
 *             name, u64 low, u64 high
 *
 * Shapes and flags are those of <tracelight/detail/abi.h>.
 */
#pragma once

#include "inprocess/ring/channel.h"

#include <tracelight/detail/abi.h>

#define CATALOG_DEFAULT_LEVEL 13
#define CATALOG_DESCRIPTION_LIMIT (1U << 20)

/*
 * Tracepoints read `enabled`. It has a bit for each channel that records the class, and
 * TRACELIGHT_ABI_FILTERED if any of those has a filter for it. `filtered` says which of them do.
 */
union class_flags {
	uint64_t both;
	struct {
		uint32_t enabled;
		uint32_t filtered;
	};
};

#define FLAG_CHANNELS ((1U << HUB_CHANNELS) - 1)

struct catalog_entry {
	union class_flags flags;
	uint32_t next;
	uint32_t size;
	uint32_t hash;
	uint32_t first_origin; /* struct class_origin */
	/* For each slot, the offset of the class's `struct binding` in that channel's file. */
	uint32_t bindings[HUB_CHANNELS];
	uint8_t description[];
};

/* A program or library that defines a class, which lets a recorder list each process's events. */
struct class_origin {
	uint64_t object_key;
	uint32_t next;
};

/* A class's id in records is its entry's place in the hub. */
#define CATALOG_CLASS_ID(offset) ((offset) / REGION_ALIGNMENT)
#define CATALOG_OFFSET(class_id) ((class_id)*REGION_ALIGNMENT)
#define CATALOG_CLASS_LIMIT CATALOG_CLASS_ID(REGION_SIZE)

/*
 * These take a view of the hub. If they fail because it is too short, try again with a longer one.
 */

/** Find or add the event's class, and return its entry's offset. 0 if it does not fit. */
uint32_t catalog_add(struct region_view view, const struct tracelight_abi_event *event);

/** What catalog_add() would allocate. 0 if the class is too large for any catalog. */
size_t catalog_entry_size(const struct tracelight_abi_event *event);

/** Note that a program or library, known by its object_key(), defines the class. */
bool catalog_add_origin(struct region_view view, struct catalog_entry *entry, uint64_t object_key);
bool catalog_has_origin(struct region_view view, const struct catalog_entry *entry,
			uint64_t object_key);

/** Switch the class on or off for the channel in one slot. */
void class_flags_set(union class_flags *flags, int slot, enum verdict verdict);

static inline int event_level(const struct tracelight_abi_event *event)
{
	return event->level ? *event->level : CATALOG_DEFAULT_LEVEL;
}
