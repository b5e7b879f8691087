#include "base/arena.h"

#include <stdalign.h>
#include <string.h>

enum {
	BLOCK_BYTES = 32 * 1024
};

struct block {
	struct block *previous;
	alignas(max_align_t) char bytes[];
};

struct arena {
	struct block *blocks;
	char *next;
	size_t room;
	size_t used;
};

struct arena *arena_new(void)
{
	return NEW(struct arena);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct block *block = arena->blocks;
		arena->blocks = block->previous;
		free(block);
	}
	free(arena);
}

static char *add_block(struct arena *arena, size_t size)
{
	struct block *block = xcalloc(1, sizeof(*block) + size);
	block->previous = arena->blocks;
	arena->blocks = block;
	return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size ?: 1, alignof(max_align_t));
	arena->used += size;
	// A large request gets a block to itself, so that the open block's room is not wasted.
	if (size > BLOCK_BYTES / 4)
		return add_block(arena, size);
	if (size > arena->room) {
		arena->next = add_block(arena, BLOCK_BYTES);
		arena->room = BLOCK_BYTES;
	}
	void *memory = arena->next;
	arena->next += size;
	arena->room -= size;
	return memory;
}

void *arena_copy(struct arena *arena, const void *memory, size_t size)
{
	void *copy = arena_alloc(arena, size);
	return size ? memcpy(copy, memory, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *string, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);
	return length ? memcpy(copy, string, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_strndup(arena, string, strlen(string));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	AUTO_FREE char *string = FORMAT_VARARGS(format);
	return arena_strdup(arena, string);
}

size_t arena_used(const struct arena *arena)
{
	return arena->used;
}
