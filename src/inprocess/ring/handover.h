/*
 * What a helper tells the recorder, once each: the objects that it meets, and what the ids in its
 * events stand for. Each message is an event HELPER:handover, which stays out of the trace.
 *
 * Code and data are named by **places**: an object's key, and an offset into it. A place is the
 * same in every process, wherever the object was loaded, and so is an id that is a hash of places.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PLACE_OFFSET_BITS 31
#define PLACE_OFFSET_MASK ((1ULL << PLACE_OFFSET_BITS) - 1)
#define HANDOVER_FRAME_LIMIT 256

enum handover_kind {
	HANDOVER_OBJECT,
	HANDOVER_STACK,
	HANDOVER_VARIABLE,
};

/* Its path follows, with a NUL. */
struct handover_object {
	uint32_t kind;
	int32_t pid;
	uint64_t place, size;
	uint64_t time_ns;
	uint64_t build_id_size;
	uint8_t build_id[64];
};

/* Cut short after the places in use. A variable has one, and a stack those of return addresses. */
struct handover_places {
	uint32_t kind;
	uint32_t is_cut;
	uint64_t id;
	uint64_t places[HANDOVER_FRAME_LIMIT]; /* the innermost first */
};

#define HANDOVER_PLACES_SIZE(count) \
	(offsetof(struct handover_places, places) + (count) * sizeof(uint64_t))
