/*
 * Numbers as text, for the paths where printf is too slow. Each function writes at `out`, returns
 * the end of what it wrote and adds no NUL. It may overwrite up to 16 bytes after that end.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* "000" to "999", and a spare row to read past. A look-up takes half the time of dividing. */
extern const char digit_groups[1001][4] __attribute__((visibility("hidden")));

static ALWAYS_INLINE char *put_3_digits(char *out, uint32_t number)
{
	memcpy(out, digit_groups[number], sizeof(*digit_groups));
	return out + 3;
}

static ALWAYS_INLINE char *put_6_digits(char *out, uint32_t number)
{
	return put_3_digits(put_3_digits(out, number / 1000), number % 1000);
}

/** Exactly nine digits, of a number under 10^9. */
static ALWAYS_INLINE char *put_9_digits(char *out, uint32_t number)
{
	return put_6_digits(put_3_digits(out, number / 1000000), number % 1000000);
}

/*
 * The leading digits, number / unit, which must be under 1,000. Their count comes from comparisons,
 * so that the CPU can go on to the next digits without waiting for the division.
 */
static ALWAYS_INLINE char *put_first_group(char *out, uint32_t number, uint32_t unit)
{
	size_t zeros = (number < 10 * unit) + (number < 100 * unit);
	memcpy(out, (const char *)digit_groups + number / unit * sizeof(*digit_groups) + zeros,
	       sizeof(*digit_groups));
	return out + 3 - zeros;
}

char *put_long_decimal(char *out, uint64_t number);

static ALWAYS_INLINE char *put_unsigned(char *out, uint64_t number)
{
	uint32_t low = number;
	if (number < 1000)
		return put_first_group(out, low, 1);
	if (number < 1000000)
		return put_3_digits(put_first_group(out, low, 1000), low % 1000);
	if (number < 1000000000)
		return put_6_digits(put_first_group(out, low, 1000000), low % 1000000);
	return put_long_decimal(out, number);
}

static ALWAYS_INLINE char *put_signed(char *out, int64_t number)
{
	if (unlikely(number < 0))
		*out++ = '-';
	return put_unsigned(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/** With zeros in front, up to `width` digits; at most 20. */
char *put_padded(char *out, uint64_t number, unsigned width);

/** Upper case, with no prefix. */
char *put_hex(char *out, uint64_t number);

/** Lower case, after 0x. */
char *put_address(char *out, uint64_t address);

/** Exactly `count` digits of `digit_bits` each, or as few as will do if `count` is 0. */
char *put_power_of_two(char *out, uint64_t number, unsigned digit_bits, unsigned count);

/** As printf's %g. */
char *put_general(char *out, double number);

/** Enough digits to read the same finite number back. */
char *put_exact(char *out, double number);

/** Two lower-case digits. */
static inline char *put_hex_byte(char *out, uint8_t byte)
{
	out[0] = "0123456789abcdef"[byte >> 4];
	out[1] = "0123456789abcdef"[byte & 15];
	return out + 2;
}
