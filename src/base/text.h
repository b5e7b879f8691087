/* A growable string. A zeroed one is empty; once anything is added, `bytes` ends with a NUL. */
#pragma once

#include "base/error.h"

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

/** Append all that is left to read. False, with errno set, if reading fails. */
bool text_append_file(struct text *text, int fd);

/** Append a regular file of up to `limit` bytes. Errors name it. */
struct error *text_read_file(struct text *text, const char *path, size_t limit);
