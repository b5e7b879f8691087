#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

/* The slot that holds the key, or the unused one where it belongs. */
static struct map_entry *find_slot(const struct map *map, const void *key, size_t key_size,
				   uint64_t hash)
{
	for (size_t i = hash;; i++) {
		struct map_entry *slot = &map->slots[i & (map->capacity - 1)];
		if (!slot->key || (slot->hash == hash && slot->key_size == key_size &&
				   memcmp(slot->key, key, key_size) == 0))
			return slot;
	}
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = MAX(old.capacity * 2, 16);
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	map_foreach(entry, &old)
		*find_slot(map, entry->key, entry->key_size, entry->hash) = *entry;
	free(old.slots);
}

void map_fini(struct map *map)
{
	map_foreach(entry, map)
		free(entry->key);
	free(map->slots);
	*map = (struct map){ 0 };
}

void *map_get(const struct map *map, const void *key, size_t key_size)
{
	return map->count ? find_slot(map, key, key_size, hash_bytes(key, key_size))->value : NULL;
}

void map_put(struct map *map, const void *key, size_t key_size, void *value)
{
	if (map->count * 2 >= map->capacity)
		grow(map);
	uint64_t hash = hash_bytes(key, key_size);
	struct map_entry *slot = find_slot(map, key, key_size, hash);
	if (!slot->key) {
		slot->key = memcpy(xmalloc(key_size), key, key_size);
		slot->key_size = key_size;
		slot->hash = hash;
		map->count++;
	}
	slot->value = value;
}

bool map_add(struct map *map, const void *key, size_t key_size)
{
	size_t count = map->count;
	map_put(map, key, key_size, map);
	return map->count > count;
}
