/*
 * Objects are the lasting things that facts point to: names, kinds of span, names of locks, and
 * stacks. A trace may define the last two after their use. So a table numbers each object by its
 * address as it meets it, and writes them all after its last row.
 */
#pragma once

#include "analysis/facts/store/table_format.h"
#include "base/id_map.h"
#include "base/text.h"

#include <pthread.h>

enum {
	OBJECT_STORAGES = STORAGE_COUNT - FIRST_OBJECT_STORAGE
};

/** A zeroed one is empty. Number 1 is its first object. */
struct object_list {
	struct id_map numbers;
	VECTOR(const void *) all;
};

uint32_t object_list_add(struct object_list *list, const void *object);
void object_list_fini(struct object_list *list);

/** Get an object's number, without looking at the object. NULL is 0. */
static inline uint32_t object_number(struct object_list *list, const void *object)
{
	return (uintptr_t)id_map_get(&list->numbers, (uintptr_t)object)
		       ?: object_list_add(list, object);
}

/** Write the objects as they now are. That adds their callers and texts to the lists. */
void objects_put(struct text *out, struct object_list lists[OBJECT_STORAGES]);

/** What all the tables of a set share, so that one stack has one address in all. */
struct shared_stacks {
	pthread_mutex_t lock;
	struct arena *arena;
	struct id_map by_id;
};

/** Objects that were read back. They point into the contents that they were read from. */
struct objects {
	const void **by_number[OBJECT_STORAGES]; /* a stack is NULL until it is asked for */
	const char *frames, *stacks;
	struct shared_stacks *shared;
};

void objects_get(const char **at, struct shared_stacks *shared, struct objects *out);

/** Make a stack and its callers. Any thread may call it. */
const struct stack *objects_load_stack(const struct objects *objects, uint32_t number);

static inline const void *object_at(const struct objects *objects, enum storage storage,
				    uint32_t number)
{
	// Pairs with the release in objects_load_stack().
	const void *object = __atomic_load_n(
		&objects->by_number[storage - FIRST_OBJECT_STORAGE][number], __ATOMIC_ACQUIRE);
	return likely(object || !number) ? object : objects_load_stack(objects, number);
}
