/* How a track's leaves and nodes are laid out. Private to track.c and track_walk.c. */
#pragma once

#include "model/timeline/track.h"

#include <string.h>

enum {
	LEAF_ITEMS = 256,
	NODE_CHILDREN = 8,
	CHILD_CELLS = 16,
	ITEM_MAX_BYTES = 10 + 10 + 10 + sizeof(double) + 5,
};

/* A node is a run of these, each followed by its cells. */
struct child {
	int64_t first_ns, last_ns; /* when its first and last items begin */
	uint64_t offset;
	uint32_t size;
	uint16_t shift, cell_count;
};

static inline size_t child_bytes(const struct child *child)
{
	return sizeof(*child) + child->cell_count * sizeof(struct cell);
}

static ALWAYS_INLINE uint8_t *varint_put(uint8_t *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*out++ = number | 0x80;
	*out = number;
	return out + 1;
}

static ALWAYS_INLINE uint64_t varint_get(const uint8_t **at)
{
	uint64_t number = 0;
	for (int shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80 || shift == 63)
			return number;
	}
}

/* A leaf is a run of these: the gap since the item before, then length, value, lag and label. */
static ALWAYS_INLINE uint8_t *item_encode(const struct track *track, uint8_t *out,
					  const struct item *item, int64_t since_ns)
{
	out = varint_put(out, item->begin_ns - since_ns);
	if (track->has_lengths)
		out = varint_put(out, item->end_ns - item->begin_ns);
	if (track->has_values)
		out = mempcpy(out, &item->value, sizeof(item->value));
	if (track->has_lags)
		out = varint_put(out, item->lag_ns);
	return varint_put(out, item->label);
}

/* *item holds the one before, or zeros at the start of a leaf. */
static ALWAYS_INLINE void item_decode(const struct track *track, const uint8_t **at,
				      struct item *item)
{
	item->begin_ns = (int64_t)(item->end_ns + varint_get(at));
	item->end_ns = (int64_t)(item->begin_ns + (track->has_lengths ? varint_get(at) : 0));
	if (track->has_values) {
		memcpy(&item->value, *at, sizeof(item->value));
		*at += sizeof(item->value);
	}
	if (track->has_lags)
		item->lag_ns = (int64_t)varint_get(at);
	item->label = varint_get(at);
}

static inline const struct level *track_level(const struct track *track, size_t level)
{
	return level ? &track->nodes.items[level - 1] : &track->leaf;
}
