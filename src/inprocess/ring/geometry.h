/*
 * Where a channel's rings lie in its file.
 *
 * Programs differ in how much they can map (map_budget.h), so the rings come in tiers, each an
 * eighth the size of the one before. A program maps part of one tier. The file is sparse, so a tier
 * that nobody uses costs no memory. A tier has three banks, which are runs of rings of one size:
 *
 *     CPU rings | every ring's `struct ring`, then its places | spare rings | locked rings
 *
 * There is a CPU ring and a locked ring for each CPU. A writer that has rseq uses the CPU rings.
 * Any other takes the lock of its CPU's locked ring for one record, or of a small spare ring if
 * that is held. In this order, each kind of writer needs only one mapping.
 */
#pragma once

#include "inprocess/ring/places.h"
#include "inprocess/ring/region.h"

#define SUBBUF_SHIFT_MIN 12
#define SUBBUF_SHIFT_MAX 30
#define RING_SHIFT_MAX 36

/* The binary logarithms of the size of a sub-buffer, and of the number of them in a ring. */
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
	uint64_t places;  /* where their tables are, in the same order */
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

/** Where a bank's tables of places are, or 0 if its rings have none. */
static inline uint64_t bank_places(const struct tier *tier, enum bank_kind kind, bool overwrites)
{
	const struct bank *bank = &tier->banks[kind];
	return overwrites || bank->shape.count_shift > PLACE_BITS
		       ? 0
		       : tier->places + bank->first * sizeof(struct ring_places);
}

/** Halve a ring, keeping its sub-buffers large while it can. False if it can be no smaller. */
bool shape_halve(struct ring_shape *shape);

bool geometry_is_valid(const struct ring_geometry *geometry);

/** Step from a zeroed tier to the first, or to the next smaller. False if there is none. */
bool geometry_next_tier(const struct ring_geometry *geometry, struct tier *tier);

uint64_t geometry_file_size(const struct ring_geometry *geometry);
