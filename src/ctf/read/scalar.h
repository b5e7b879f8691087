/*
 * Numbers and wide text in any of CTF's encodings: the general forms behind the decoder's fast
 * ones.
 */
#pragma once

#include "ctf/metadata/field.h"

#include <endian.h>
#include <string.h>

static inline uint64_t ctf_load_le64(const uint8_t *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/**
 * An integer, boolean, bit array or float that starts `bit` bits after `bytes`.
 * Like ctf_read_wide(), it may touch up to 16 bytes past the field.
 */
struct ctf_value ctf_read_scalar(const struct ctf_field *field, const uint8_t *bytes, uint64_t bit);

/** Writes ctf_wide_bytes() bytes. */
void ctf_read_wide(const struct ctf_field *field, const uint8_t *bytes, uint64_t bit, uint8_t *out);

static inline size_t ctf_wide_bytes(const struct ctf_field *field)
{
	return (field->length + 7) / 8;
}

/**
 * Converts UTF-16 or UTF-32 up to its first NUL. Writes at most 2 * `size` bytes, and counts them.
 */
size_t ctf_text_to_utf8(const struct ctf_field *field, const uint8_t *bytes, size_t size,
			char *out);
