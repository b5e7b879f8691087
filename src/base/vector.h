/* A growable array of any type. A zeroed vector is empty; growing it moves its items. */
#pragma once

#include "base/cleanup.h"
#include "base/compiler.h"

#include <stddef.h>

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef VECTOR(const char *) string_vector;

/** Make room for `wanted` items in all. */
#define vector_reserve(vector, wanted)                                                           \
	do {                                                                                     \
		if (unlikely((wanted) > (vector)->capacity))                                     \
			(vector)->items = vector_grow((vector)->items, sizeof(*(vector)->items), \
						      &(vector)->capacity, (wanted));            \
	} while (0)

#define vector_push(vector, ...)                                      \
	do {                                                          \
		__typeof__(*(vector)->items) pushed_ = (__VA_ARGS__); \
		vector_reserve(vector, (vector)->count + 1);          \
		(vector)->items[(vector)->count++] = pushed_;         \
	} while (0)

/** Add `size` items of an array, which must not be the vector's own. */
#define vector_append(vector, array, size)                                 \
	do {                                                               \
		for (size_t index_ = 0; index_ < (size_t)(size); index_++) \
			vector_push(vector, (array)[index_]);              \
	} while (0)

/** Add each of its other arguments to a string_vector, as for a command line. */
#define strings_add(vector, ...)                                   \
	do {                                                       \
		const char *const added_[] = { __VA_ARGS__ };      \
		vector_append(vector, added_, ARRAY_SIZE(added_)); \
	} while (0)

/** A pointer to item `index`, after adding zeroed items until there is one. For tables by index. */
#define vector_slot(vector, index)                                                \
	({                                                                        \
		size_t index_ = (index);                                          \
		while (unlikely((vector)->count <= index_))                       \
			vector_push(vector, (__typeof__(*(vector)->items)){ 0 }); \
		&(vector)->items[index_];                                         \
	})

/** `item` points to each item in turn. The body must not grow the vector. */
#define vector_foreach(item, vector)                               \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     item && item < (vector)->items + (vector)->count; item++)

#define vector_sort(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->count)                                                      \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define vector_fini(vector) \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/** As vector_fini(), after calling free() on each item, which is a pointer. */
#define vector_free_items(vector)             \
	do {                                  \
		vector_foreach(item_, vector) \
			free((void *)*item_); \
		vector_fini(vector);          \
	} while (0)

/** Frees a local vector's array, which is its first member, on every return. */
#define AUTO_VECTOR AUTO_FREE

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t item_size, size_t *capacity,
						   size_t wanted);
