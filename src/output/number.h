/*
 * Numbers as text, without printf. Each function returns the end of what it wrote, adds no NUL, and
 * may scribble on up to 16 bytes after that end.
 */
#pragma once

#include "base/compiler.h"
#include "ctf/field.h"

#include <endian.h>
#include <string.h>

/* The eight decimal digits of a number under 10^8, one a byte, the first in the lowest byte. */
static ALWAYS_INLINE uint64_t split_digits(uint32_t number)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
	return tens | (twos - tens * 10) << 8;
}

static ALWAYS_INLINE void put_digit_bytes(char *out, uint64_t digits)
{
	memcpy(out, &(uint64_t){ htole64(digits | 0x3030303030303030) }, 8);
}

static ALWAYS_INLINE char *put_up_to_8_digits(char *out, uint32_t number)
{
	uint64_t digits = split_digits(number);
	unsigned zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;
	put_digit_bytes(out, digits >> zeros * 8);
	return out + 8 - zeros;
}

char *put_long_decimal(char *out, uint64_t number);

static ALWAYS_INLINE char *put_unsigned(char *out, uint64_t number)
{
	if (number < 10) {
		*out = (char)('0' + number);
		return out + 1;
	}
	return number < 100000000 ? put_up_to_8_digits(out, number) : put_long_decimal(out, number);
}

static ALWAYS_INLINE char *put_signed(char *out, int64_t number)
{
	*out = '-';
	return put_unsigned(out + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/** Exactly nine digits, of a number under 10^9. */
static ALWAYS_INLINE char *put_9_digits(char *out, uint32_t number)
{
	*out = (char)('0' + number / 100000000);
	put_digit_bytes(out + 1, split_digits(number % 100000000));
	return out + 9;
}

/** With zeros in front, up to `width` digits; at most 20. */
char *put_padded(char *out, uint64_t number, unsigned width);

/** Upper case, with no prefix. */
char *put_hex(char *out, uint64_t number);

/** Exactly `count` digits of `digit_bits` each, or as few as will do if `count` is 0. */
char *put_power_of_two(char *out, uint64_t number, unsigned digit_bits, unsigned count);

/** As printf's %g. */
char *put_general(char *out, double number);

/** Enough digits to read the same finite number back. */
char *put_exact(char *out, double number);

/** A CTF_WIDE_INTEGER with no prefix: at most a digit a bit. Only base 10 shows a sign. */
char *put_wide(char *out, const struct ctf_field *field, const struct ctf_value *value,
	       unsigned base);

/** Two lower-case digits. */
static inline char *put_hex_byte(char *out, uint8_t byte)
{
	out[0] = "0123456789abcdef"[byte >> 4];
	out[1] = "0123456789abcdef"[byte & 15];
	return out + 2;
}
