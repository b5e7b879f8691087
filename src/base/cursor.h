/*
 * Bounds-checked reading of untrusted bytes, in native byte order. A read past the end gives zero
 * or NULL and sets `overrun`, which stays set, so a parser can check once after a run of reads.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .end = (const uint8_t *)bytes + size };
}

static inline size_t cursor_remaining(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

/** Step over `size` bytes and return where they start. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	if (cursor->overrun || size > cursor_remaining(cursor)) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

/** Step over a string and its NUL. */
static inline const char *cursor_string(struct cursor *cursor)
{
	return cursor_take(cursor, strnlen((const char *)cursor->at, cursor_remaining(cursor)) + 1);
}

#define cursor_read(cursor, type)                                       \
	({                                                              \
		type value_ = { 0 };                                    \
		const void *bytes_ = cursor_take(cursor, sizeof(type)); \
		if (bytes_)                                             \
			memcpy(&value_, bytes_, sizeof(type));          \
		value_;                                                 \
	})
