/* How a track's leaves and nodes are laid out. Private to track.c and track_walk.c. */
#pragma once

#include "analysis/timeline/track.h"
#include "ctf/read/scalar.h"

#include <endian.h>
#include <string.h>

enum {
	LEAF_ITEMS = 256,
	NODE_CHILDREN = 8,
	CHILD_CELLS = 16,
	ITEM_MAX_BYTES = 5 * 8, /* and so the most that its coding touches */
};

/* A node is a sequence of these, each followed by the cells that summarize the child. */
struct child {
	int64_t first_ns, last_ns; /* when its first and last items begin */
	uint64_t offset;
	uint32_t size;
	uint16_t shift, cell_count;
};

static inline size_t child_bytes(const struct child *child)
{
	return sizeof(*child) + child->cell_count * sizeof(struct track_cell);
}

/*
 * A number under 2^61 takes one to eight bytes, and its lowest three bits say how many. Unlike
 * LEB128, this needs no branches, which cost a tenth of the time to open a trace. Both functions
 * touch eight bytes, however many the number takes.
 */
static ALWAYS_INLINE uint8_t *varint_put(uint8_t *out, uint64_t number)
{
	unsigned more_bytes = (63 - __builtin_clzll(number << 3 | 1)) / 8;
	memcpy(out, &(uint64_t){ htole64(number << 3 | more_bytes) }, sizeof(uint64_t));
	return out + 1 + more_bytes;
}

static ALWAYS_INLINE uint64_t varint_get(const uint8_t **at)
{
	uint64_t word = ctf_load_le64(*at), more_bytes = word & 7;
	*at += 1 + more_bytes;
	return (word & UINT64_MAX >> (56 - 8 * more_bytes)) >> 3;
}

/* A leaf is a sequence of items: the gap since the previous one, length, value, lag and label. */
static ALWAYS_INLINE uint8_t *item_encode(const struct track *track, uint8_t *out,
					  const struct item *item, int64_t since_ns)
{
	out = varint_put(out, item->begin_ns - since_ns);
	if (track->has_lengths)
		out = varint_put(out, item->end_ns - item->begin_ns);
	if (track->has_values)
		out = mempcpy(out, &item->value, sizeof(item->value));
	if (track->has_lags)
		out = varint_put(out, (uint64_t)item->lag_ns << 1 ^ item->lag_ns >> 63);
	return varint_put(out, item->label);
}

/* On entry, *item must hold the previous item, or zeros at the start of a leaf. */
static ALWAYS_INLINE void item_decode(const struct track *track, const uint8_t **at,
				      struct item *item)
{
	item->begin_ns = (int64_t)(item->end_ns + varint_get(at));
	item->end_ns = (int64_t)(item->begin_ns + (track->has_lengths ? varint_get(at) : 0));
	if (track->has_values) {
		memcpy(&item->value, *at, sizeof(item->value));
		*at += sizeof(item->value);
	}
	if (track->has_lags) {
		uint64_t folded = varint_get(at);
		item->lag_ns = (int64_t)(folded >> 1 ^ -(folded & 1));
	}
	item->label = varint_get(at);
}

static inline const struct level *track_level(const struct track *track, size_t level)
{
	return level ? &track->nodes.items[level - 1] : &track->leaf;
}
