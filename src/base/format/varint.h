/* Integers in as few bytes as their size needs, as binary formats have them. */
#pragma once

#include "base/compiler.h"
#include "base/text.h"

#include <stdint.h>

#define MAX_VARINT_BYTES 10

/** As LEB128: seven bits to a byte, lowest first, with the top bit set in all but the last. */
static ALWAYS_INLINE void *put_varint(void *out, uint64_t number)
{
	uint8_t *at = out;
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at = number;
	return at + 1;
}

static inline void append_varint(struct text *out, uint64_t number)
{
	char *end = put_varint(text_room(out, MAX_VARINT_BYTES), number);
	out->length = end - out->bytes;
}

/** Move the sign to the lowest bit, so that -1 is short too. */
static ALWAYS_INLINE uint64_t zigzag_encode(int64_t number)
{
	return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static ALWAYS_INLINE int64_t zigzag_decode(uint64_t bits)
{
	return (int64_t)(bits >> 1 ^ -(bits & 1));
}
