/*
 * The messages in which a preloaded helper hands definitions over to the recorder. A helper's
 * events name a stack or a variable only by an id. The first time, the helper also sends what the
 * id stands for, and which program or library (an object) each address is in. Each message is an
 * event HELPER:handover, which stays out of the trace.
 *
 * Messages name code and data by place: an object's key in the high bits, and an offset into the
 * object in the low ones. A place is the same in every process, wherever the object was loaded, and
 * so is an id, which is a hash of places.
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

/* The object's path follows this, with a NUL. */
struct handover_object {
	uint32_t kind;
	int32_t pid;
	uint64_t place, size;
	uint64_t time_ns;
	uint64_t build_id_size;
	uint8_t build_id[64];
};

/* A variable's one place, or those of a stack's return addresses. Only those in use are sent. */
struct handover_places {
	uint32_t kind;
	uint32_t is_cut;
	uint64_t id;
	uint64_t places[HANDOVER_FRAME_LIMIT]; /* the innermost first */
};

#define HANDOVER_PLACES_SIZE(count) \
	(offsetof(struct handover_places, places) + (count) * sizeof(uint64_t))
