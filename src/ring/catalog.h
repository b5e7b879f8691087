/*
 * The catalog lists each distinct event class of a hub's programs once, however many processes or
 * libraries define it. Entries are added without a lock and never change, but for their flag.
 *
 * A description is packed, and strings end with a NUL:
 *
 *     name, i32 level, model URI, then for each field:
 *         name, u8 shape, u8 size, u16 flags, u32 count, u32 label count, then for each label:
 *             name, u64 low, u64 high
 *
 * Shapes and flags are those of <tracelight/detail/abi.h>.
 */
#pragma once

#include "ring/hub.h"

#include <tracelight/detail/abi.h>

#define CATALOG_DEFAULT_LEVEL 13
#define CATALOG_DESCRIPTION_LIMIT (1U << 20)

struct catalog_entry {
	/* The enable flag that call sites read: a bit for each channel that takes the event. */
	uint32_t channels;
	uint32_t next;
	uint32_t size;
	uint32_t hash;
	uint8_t description[];
};

/* A class's id in records is its entry's place in the hub. */
#define CATALOG_CLASS_ID(offset) ((offset) / HUB_HEAP_ALIGNMENT)
#define CATALOG_OFFSET(class_id) ((class_id)*HUB_HEAP_ALIGNMENT)
#define CATALOG_CLASS_LIMIT CATALOG_CLASS_ID(HUB_SIZE)

/** Find or add the event's class, and return its entry's offset. 0 if it does not fit. */
uint32_t catalog_add(struct hub *hub, const struct tracelight_abi_event *event);

/** The open channels whose rules take an event of this name, a bit each. */
uint32_t catalog_channels_for(struct hub *hub, const char *name);
