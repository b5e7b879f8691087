/* A growable string, and the few operations on C strings that libc lacks. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <string.h>

/* A zeroed one is empty. Once anything is added, `bytes` ends with a NUL. */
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

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/** If the text starts with the prefix, move past it and return true. */
bool skip_prefix(const char **text, const char *prefix);

/** Whether `word` is among `words`, which are separated by spaces. */
bool is_one_of(const char *word, const char *words);

/** End the text at the last `separator`, and return what followed it. NULL if there is none. */
const char *cut_last_part(char *text, char separator);

/** The size of the byte order mark with which some editors begin a UTF-8 file, or 0 if none. */
size_t byte_order_mark_size(const char *text);

/** Cut the bytes in `unwanted` off both ends, in place. Returns where the rest starts. */
char *trim(char *text, const char *unwanted);

/** For qsort(): strings, or structures whose first member is a string, in strcmp()'s order. */
int compare_strings(const void *left, const void *right);

bool strings_contain(const string_vector *strings, const char *text);

/** Add `text` itself, not a copy, unless an equal string is there. */
void strings_add_once(string_vector *strings, const char *text);

/** Whether `typed` is the name `full`, with or without its "provider:". */
bool name_is_called(const char *full, const char *typed);
