/* Hashes that are the same in every run, so they can serve as ids. Not for secrets. */
#pragma once

#include <stdint.h>
#include <string.h>

/** FNV-1a, folded so that the low bits depend on every byte. */
static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;
	for (size_t i = 0; i < size; i++)
		// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return hash ^ hash >> 32;
}

/** Mix a value into a hash. The order of the values matters. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
	hash = (hash * 0x9e3779b97f4a7c15 + 1) ^ value;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_add_text(uint64_t hash, const char *text)
{
	return hash_add(hash, hash_bytes(text, strlen(text)));
}
