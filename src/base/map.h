/* A hash table from byte strings to pointers. A zeroed map is empty. It copies its keys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	void *key; /* NULL in an unused slot */
	size_t key_size;
	uint64_t hash;
	void *value;
};

struct map {
	struct map_entry *slots;
	size_t count;
	size_t capacity;
};

/** Frees the keys, not the values. */
void map_fini(struct map *map);

/** NULL if the key is absent. */
void *map_get(const struct map *map, const void *key, size_t key_size);

/** Add the key, or replace its value. */
void map_put(struct map *map, const void *key, size_t key_size, void *value);

/** For a map that serves as a set. False if the key was there already. */
bool map_add(struct map *map, const void *key, size_t key_size);

/** Visits the entries in no particular order. The body must not add keys. */
#define map_foreach(entry, map)                                        \
	for (struct map_entry *entry = (map)->slots;                   \
	     entry && entry < (map)->slots + (map)->capacity; entry++) \
		if (entry->key)
