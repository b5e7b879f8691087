/*
 * A hash table from integers to pointers, for hot paths. A zeroed one is empty. It probes linearly
 * from the "home" slot, to which an id hashes.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_map_slot {
	uint64_t id;
	void *value; /* NULL in an unused slot */
};

struct id_map {
	struct id_map_slot *slots;
	size_t count;
	size_t capacity; /* a power of two, and at least twice the count */
};

/** Does not free the values. */
void id_map_fini(struct id_map *map);

/** The same, after calling free() on each value. */
void id_map_free_values(struct id_map *map);

/** Add the id or replace its value. A NULL value removes it. */
void id_map_put(struct id_map *map, uint64_t id, void *value);

static inline size_t id_map_home(const struct id_map *map, uint64_t id)
{
	return id * 0x9e3779b97f4a7c15 >> (__builtin_clzll(map->capacity) + 1);
}

/** Where the id is, or would go. The map must have slots. */
static inline struct id_map_slot *id_map_probe(const struct id_map *map, uint64_t id)
{
	size_t at = id_map_home(map, id);
	while (map->slots[at].value && map->slots[at].id != id)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/** NULL if the id is absent. */
static inline void *id_map_get(const struct id_map *map, uint64_t id)
{
	return map->count ? id_map_probe(map, id)->value : NULL;
}

/** Visits the slots in use, in no particular order. The body must not change the map. */
#define id_map_foreach(slot, map)                                   \
	for (struct id_map_slot *slot = (map)->slots;               \
	     slot && slot < (map)->slots + (map)->capacity; slot++) \
		if (slot->value)
