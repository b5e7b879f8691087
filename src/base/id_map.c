#include "base/id_map.h"

#include "base/alloc.h"

#include <stdlib.h>

void id_map_fini(struct id_map *map)
{
	free(map->slots);
	*map = (struct id_map){ 0 };
}

void id_map_free_values(struct id_map *map)
{
	id_map_foreach(slot, map)
		free(slot->value);
	id_map_fini(map);
}

static void grow(struct id_map *map)
{
	struct id_map larger = { .count = map->count, .capacity = MAX(2 * map->capacity, 8) };
	larger.slots = xcalloc(larger.capacity, sizeof(*larger.slots));
	id_map_foreach(slot, map)
		*id_map_probe(&larger, slot->id) = *slot;
	free(map->slots);
	*map = larger;
}

/* Later slots move back into the hole unless that would put them before their home. */
static void remove_at(struct id_map *map, size_t hole)
{
	size_t mask = map->capacity - 1;
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - id_map_home(map, map->slots[at].id)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
}

void id_map_put(struct id_map *map, uint64_t id, void *value)
{
	if (2 * (map->count + 1) > map->capacity)
		grow(map);
	struct id_map_slot *slot = id_map_probe(map, id);
	if (value) {
		map->count += !slot->value;
		*slot = (struct id_map_slot){ id, value };
	} else if (slot->value) {
		remove_at(map, slot - map->slots);
	}
}
