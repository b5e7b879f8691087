/* Sixteen bytes at a time, through the compiler's vector types, for scanning short texts inline. */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t byte_block __attribute__((vector_size(16)));

static ALWAYS_INLINE byte_block byte_block_load(const void *bytes)
{
	byte_block block;
	memcpy(&block, bytes, sizeof(block));
	return block;
}

/** A bit for each byte for which a comparison of blocks held, the first byte's lowest. */
static ALWAYS_INLINE uint32_t byte_block_bits(byte_block held)
{
#ifdef __SSE2__
	return _mm_movemask_epi8((__m128i)held);
#else
	uint64_t halves[2];
	memcpy(halves, &held, sizeof(halves));
	const uint64_t high_bits = 0x8080808080808080, gather = 0x0002040810204081;
	return (le64toh(halves[0]) & high_bits) * gather >> 56 |
	       (le64toh(halves[1]) & high_bits) * gather >> 56 << 8;
#endif
}
