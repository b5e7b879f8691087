/* A growable string. A zeroed one is empty; once anything is added, `bytes` ends with a NUL. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stddef.h>

struct text {
	char *bytes;
	size_t length;
	size_t capacity;
};

#define AUTO_TEXT __attribute__((cleanup(text_fini)))

void text_fini(struct text *text);
void text_append(struct text *text, const void *bytes, size_t length);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/** Where `size` more bytes and a NUL fit. The caller adds to `length`, and writes any NUL. */
static inline char *text_room(struct text *text, size_t size)
{
	if (unlikely(text->length + size >= text->capacity))
		text->bytes = vector_grow(text->bytes, 1, &text->capacity, text->length + size + 1);
	return text->bytes + text->length;
}

/** Remove the first `count` bytes. */
void text_drop(struct text *text, size_t count);

/** Append all that is left to read. False, with errno set, if reading fails. */
bool text_append_file(struct text *text, int fd);

/** Append a regular file of up to `limit` bytes. Errors name it. */
struct error *text_read_file(struct text *text, const char *path, size_t limit);
