/* How a track's leaves and nodes are laid out. Private to the tracks' own code.
 */
#pragma once

#include "analysis/timeline/tracks/track.h"
#include "base/format/varint.h"
#include "ctf/read/scalar.h"

#include <endian.h>
#include <string.h>

enum {
	LEAF_ITEMS = 256,
	NODE_CHILDREN = 16,
	CHILD_CELLS = 16,
	ITEM_MAX_BYTES = 1 + 3 * 8 + 4 + 4 * 8, /* and so the most that its coding touches */
};

_Static_assert(ITEM_MAX_BYTES <= STORE_SLACK, "a damaged leaf is decoded past its end");

/*
 * A node begins with NODE_CHILDREN of these, of which the unused have no size. The cells that
 * summarize each child come after them all, so a search for single items need not read those.
 */
struct child {
	int64_t begin_ns, end_ns;
	uint64_t offset;
	uint32_t size;
	uint16_t shift, cell_count;
};

#define CHILDREN_BYTES (NODE_CHILDREN * sizeof(struct child))

_Static_assert(CHILDREN_BYTES + NODE_CHILDREN * CHILD_CELLS * sizeof(struct track_cell) <=
		       LEAF_ITEMS * ITEM_MAX_BYTES,
	       "no node is larger than the largest leaf");

static inline size_t stored_cell_bytes(const struct track *track)
{
	return track->has_values ? sizeof(struct track_cell) : offsetof(struct track_cell, low);
}

/*
 * A leaf is a sequence of items. Each has a tag byte, the gap since the previous item, its length,
 * its value and its label. The tag gives the sizes of the three numbers, so the decoder needs no
 * branch, and finds the next item after one load. A label of four bytes is followed by the item's
 * two events, which are otherwise the usual ones.
 */
enum {
	TAG_LENGTH_SHIFT = 3,
	TAG_LABEL_SHIFT = 6,
	TAG_SIZE_MASK = 7,
	LABEL_WITH_EVENTS = 3,
};

/* A number's size is one less than the bytes that it takes. */
static ALWAYS_INLINE unsigned size_of_number(uint64_t number)
{
	return (63 - __builtin_clzll(number | 1)) / 8;
}

/* Both functions touch eight bytes, however many the number takes. */
static ALWAYS_INLINE uint8_t *number_put(uint8_t *out, uint64_t number, unsigned size)
{
	memcpy(out, &(uint64_t){ htole64(number) }, sizeof(uint64_t));
	return out + 1 + size;
}

static ALWAYS_INLINE uint64_t number_get(const uint8_t **at, size_t size)
{
	static const uint64_t masks[] = { UINT64_MAX >> 56, UINT64_MAX >> 48, UINT64_MAX >> 40,
					  UINT64_MAX >> 32, UINT64_MAX >> 24, UINT64_MAX >> 16,
					  UINT64_MAX >> 8,  UINT64_MAX };
	uint64_t word = ctf_load_le64(*at);
	*at += 1 + size;
	return word & masks[size];
}

/* A number under 2^61 that has no tag says its own size, in its lowest three bits. */
static ALWAYS_INLINE uint8_t *varint_put(uint8_t *out, uint64_t number)
{
	unsigned size = size_of_number(number << 3);
	return number_put(out, number << 3 | size, size);
}

static ALWAYS_INLINE uint64_t varint_get(const uint8_t **at)
{
	return number_get(at, **at & TAG_SIZE_MASK) >> 3;
}

static inline uint8_t *item_event_put(uint8_t *out, struct item_event event)
{
	out = varint_put(out, zigzag_encode(event.lag_ns));
	return varint_put(out, (uint32_t)(event.ties + 1)); // so NO_EVENT takes one byte
}

static ALWAYS_INLINE struct item_event item_event_get(const uint8_t **at)
{
	int64_t lag_ns = zigzag_decode(varint_get(at));
	return (struct item_event){ lag_ns, varint_get(at) - 1 };
}

static ALWAYS_INLINE uint8_t *item_encode(const struct track *track, uint8_t *tag,
					  const struct item *item, int64_t since_ns)
{
	uint64_t gap_ns = item->begin_ns - since_ns, length_ns = item->end_ns - item->begin_ns;
	unsigned gap_size = size_of_number(gap_ns), length_size = size_of_number(length_ns);
	unsigned label_size =
		item_has_usual_events(item) ? size_of_number(item->label) : LABEL_WITH_EVENTS;
	uint8_t *out = number_put(tag + 1, gap_ns, gap_size);
	if (track->has_lengths)
		out = number_put(out, length_ns, length_size);
	if (track->has_values)
		out = mempcpy(out, &item->value, sizeof(item->value));
	out = number_put(out, item->label, label_size);
	if (unlikely(label_size == LABEL_WITH_EVENTS))
		out = item_event_put(item_event_put(out, item->first), item->last);
	*tag = gap_size | length_size << TAG_LENGTH_SHIFT | label_size << TAG_LABEL_SHIFT;
	return out;
}

/* On entry, item->end_ns must be the previous item's, or 0 at the start of a leaf. */
static ALWAYS_INLINE void item_decode(bool has_lengths, bool has_values, const uint8_t **at,
				      struct item *item)
{
	size_t tag = *(*at)++;
	item->begin_ns = (int64_t)(item->end_ns + number_get(at, tag & TAG_SIZE_MASK));
	uint64_t length_ns =
		has_lengths ? number_get(at, tag >> TAG_LENGTH_SHIFT & TAG_SIZE_MASK) : 0;
	item->end_ns = (int64_t)(item->begin_ns + length_ns);
	if (has_values) {
		memcpy(&item->value, *at, sizeof(item->value));
		*at += sizeof(item->value);
	}
	item->label = number_get(at, tag >> TAG_LABEL_SHIFT);
	item->first = item->last = (struct item_event){ 0 };
	if (unlikely(tag >> TAG_LABEL_SHIFT == LABEL_WITH_EVENTS)) {
		item->first = item_event_get(at);
		item->last = item_event_get(at);
	}
}

/* A leaf or a node, in memory or in the store. The leaves have the height 0. */
struct subtree {
	size_t height;
	int64_t begin_ns, end_ns;
	const uint8_t *bytes; /* NULL if it is in the store */
	uint64_t offset;
	size_t size;
};

/* The lower a level, the later its items. The size is 0 if it has none. */
static inline struct subtree subtree_of_level(const struct track *track, size_t height)
{
	const struct level *level = height ? &track->nodes.items[height - 1] : &track->leaf;
	return (struct subtree){
		height,	      level->begin_ns, height ? level->end_ns : track->end_ns,
		level->bytes, level->offset,   level->size
	};
}

static inline struct subtree subtree_of_child(const struct child *child, size_t parent_height)
{
	return (struct subtree){ parent_height - 1, child->begin_ns, child->end_ns,
				 .offset = child->offset, .size = child->size };
}

static inline bool subtree_touches(const struct subtree *tree, int64_t from_ns, int64_t to_ns)
{
	return tree->size && tree->end_ns >= from_ns && tree->begin_ns < to_ns;
}

/* Whether a view with cells of 2^shift ns can use a child's summary, and need not open it. */
static inline bool summary_will_do(const struct child *child, int shift, int64_t from_ns,
				   int64_t to_ns)
{
	return child->shift <= shift && child->begin_ns >= from_ns && child->end_ns < to_ns;
}

/* How much of it subtree_open() reads. A damaged size is cut to what is possible. */
static inline size_t subtree_bytes(const struct subtree *tree, bool wants_cells)
{
	size_t size = MIN(tree->size, LEAF_ITEMS * ITEM_MAX_BYTES);
	return !tree->height ? size : wants_cells ? MAX(size, CHILDREN_BYTES) : CHILDREN_BYTES;
}

/*
 * Get a leaf's items, or a node's children and perhaps their cells. The caller frees the frame's
 * `copy`. What comes back damaged from the store only ends early.
 */
struct walk_frame subtree_open(const struct subtree *tree, struct store *store, bool wants_cells);

/* Like cells_add_track(), for a part of a track. */
void cells_add_subtree(cell_vector *cells, int shift, const struct track *track,
		       struct store *store, const struct subtree *tree, int64_t from_ns,
		       int64_t to_ns);
