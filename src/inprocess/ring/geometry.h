/*
 * Where a channel's rings lie in its file.
 *
 * Programs differ in how much they can map, so the rings come in tiers, each an eighth the size of
 * the one before, and a program maps part of one tier. The file is sparse, so a tier that nobody
 * uses costs no memory. A tier is laid out so that each kind of writer needs one mapping:
 *
 *     a ring for each CPU | every struct ring | spare lanes | a lane for each CPU
 *
 * A CPU's ring is written under rseq. A lane is a ring that a portable writer locks for one record;
 * spare ones are small, and serve while the CPU's own is held.
 */
#pragma once

#include "inprocess/ring/layout.h"
#include "inprocess/ring/region.h"

#define SUBBUF_SHIFT_MIN 12
#define SUBBUF_SHIFT_MAX 30
#define RING_SHIFT_MAX 36

struct ring_shape {
	uint32_t subbuf_shift;
	uint32_t count_shift;
};

struct ring_geometry {
	struct ring_shape shape; /* in the first tier */
	uint32_t cpu_count;
	uint32_t spare_count;
	uint32_t region_size; /* the tiers come after the region */
};

/* Rings of one shape, side by side. */
struct bank {
	uint64_t offset; /* in the file */
	struct ring_shape shape;
	uint32_t first; /* among its tier's struct rings */
	uint32_t count;
};

enum bank_kind {
	BANK_CPU_RINGS,
	BANK_SPARES,
	BANK_LOCKED_RINGS,
	BANK_KINDS,
};

struct tier {
	struct bank banks[BANK_KINDS];
	uint64_t headers; /* where its struct rings are */
	uint64_t end;
};

static inline uint64_t shape_subbuf_size(struct ring_shape shape)
{
	return 1ULL << shape.subbuf_shift;
}

static inline uint64_t shape_ring_size(struct ring_shape shape)
{
	return 1ULL << (shape.subbuf_shift + shape.count_shift);
}

/** Halve a ring, keeping its sub-buffers large for as long as it can. False if it is the least. */
bool shape_halve(struct ring_shape *shape);

bool geometry_is_valid(const struct ring_geometry *geometry);

/** Step from a zeroed tier to the first, or to the next smaller. False if there is none. */
bool geometry_next_tier(const struct ring_geometry *geometry, struct tier *tier);

uint64_t geometry_file_size(const struct ring_geometry *geometry);
