/*
 * An arena is memory for things that die together: they are allocated one by one, and freed all at
 * once. Allocations are zeroed and aligned for any type.
 */
#pragma once

#include "base/alloc.h"
#include "base/cleanup.h"

struct arena;

NEVER_NULL struct arena *arena_new(void);
void arena_free(struct arena *arena);
DEFINE_AUTO(arena_free, struct arena *)

NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_copy(struct arena *arena, const void *memory, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *string);

/** Copy `length` bytes and add a NUL. */
NEVER_NULL char *arena_strndup(struct arena *arena, const char *string, size_t length);
NEVER_NULL char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/** Bytes handed out so far, for callers that bound what input may make them build. */
size_t arena_used(const struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
