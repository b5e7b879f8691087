#include "base/format/number.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char digit_names[] = "0123456789ABCDEF";

#define GROUPS_10(a) a "0", a "1", a "2", a "3", a "4", a "5", a "6", a "7", a "8", a "9"
#define GROUPS_100(a)                                                                             \
	GROUPS_10(a "0"), GROUPS_10(a "1"), GROUPS_10(a "2"), GROUPS_10(a "3"), GROUPS_10(a "4"), \
		GROUPS_10(a "5"), GROUPS_10(a "6"), GROUPS_10(a "7"), GROUPS_10(a "8"),           \
		GROUPS_10(a "9")

const char digit_groups[1001][4] = {
	GROUPS_100("0"), GROUPS_100("1"), GROUPS_100("2"), GROUPS_100("3"), GROUPS_100("4"),
	GROUPS_100("5"), GROUPS_100("6"), GROUPS_100("7"), GROUPS_100("8"), GROUPS_100("9"),
};

char *put_long_decimal(char *out, uint64_t number)
{
	return put_9_digits(put_unsigned(out, number / 1000000000), number % 1000000000);
}

char *put_padded(char *out, uint64_t number, unsigned width)
{
	char digits[40];
	size_t count = put_unsigned(digits, number) - digits;
	for (; width > count; width--)
		*out++ = '0';
	return mempcpy(out, digits, count);
}

static void put_8_hex_digits(char *out, uint32_t number)
{
	uint64_t nibbles = number;
	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
	uint64_t are_letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
	uint64_t text = nibbles + 0x3030303030303030 + are_letters * ('A' - '9' - 1);
	memcpy(out, &(uint64_t){ htobe64(text) }, 8);
}

char *put_hex(char *out, uint64_t number)
{
	unsigned zeros = __builtin_clzll(number | 1) / 4;
	number <<= zeros * 4;
	put_8_hex_digits(out, number >> 32);
	put_8_hex_digits(out + 8, number);
	return out + 16 - zeros;
}

char *put_address(char *out, uint64_t address)
{
	out = stpcpy(out, "0x");
	for (int shift = (63 - __builtin_clzll(address | 1)) & ~3; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[address >> shift & 15];
	return out;
}

char *put_power_of_two(char *out, uint64_t number, unsigned digit_bits, unsigned count)
{
	count = count ?: (63 - __builtin_clzll(number | 1)) / digit_bits + 1;
	while (count--)
		*out++ = digit_names[number >> count * digit_bits & ((1U << digit_bits) - 1)];
	return out;
}

/* The powers of ten that a double holds exactly. */
static const double powers_of_ten[] = { 1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,
					1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
					1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };

static ALWAYS_INLINE uint64_t bits_of(double number)
{
	uint64_t bits;
	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

/* The decimal exponent, from the binary one times log10(2): right, or one short. */
static ALWAYS_INLINE int estimate_exponent(double magnitude)
{
	return ((int)(bits_of(magnitude) >> 52) - 1023) * 1233 >> 12;
}

static ALWAYS_INLINE double scale(double number, int shift)
{
	return likely(shift >= 0) ? number * powers_of_ten[shift] : number / powers_of_ten[-shift];
}

/*
 * number * 10^shift, rounded to the nearest integer as exact arithmetic would. The one rounding in
 * the product can only mislead by landing on a half, and there its exact error settles the matter.
 */
static ALWAYS_INLINE uint32_t round_scaled(double number, int shift)
{
	double scaled = scale(number, shift), power = powers_of_ten[abs(shift)];
	// The sum has no bits for a fraction, so its low bits are the number rounded to even.
	double sum = scaled + 0x1p52, nearest = sum - 0x1p52;
	if (likely(fabs(scaled - nearest) < 0.5))
		return bits_of(sum);
	double error = shift >= 0 ? fma(number, power, -scaled) : fma(-scaled, power, number);
	return (int32_t)(error == 0 ? nearest : error > 0 ? scaled + 0.5 : scaled - 0.5);
}

/* The digits' values, one in each byte, with the first digit in the lowest. */
static ALWAYS_INLINE uint64_t six_digits_of(uint32_t number)
{
	uint32_t first, second;
	memcpy(&first, digit_groups[number / 1000], sizeof(first));
	memcpy(&second, digit_groups[number % 1000], sizeof(second));
	return (le32toh(first) & 0x0f0f0f) | (uint64_t)(le32toh(second) & 0x0f0f0f) << 24;
}

static ALWAYS_INLINE void put_digit_bytes(char *out, uint64_t digits)
{
	memcpy(out, &(uint64_t){ htole64(digits | 0x3030303030303030) }, 8);
}

static ALWAYS_INLINE void put_with_point(char *out, uint64_t digits, int whole_digits)
{
	put_digit_bytes(out, digits);
	out[whole_digits] = '.';
	put_digit_bytes(out + whole_digits + 1, digits >> 8 * whole_digits);
}

static NOINLINE char *put_any_general(char *out, double number)
{
	double magnitude = fabs(number);
	*out = '-';
	out += signbit(number) != 0;
	if (unlikely(!(magnitude >= 1e-16 && magnitude < 1e26)))
		return magnitude == 0 ? put_unsigned(out, 0) : out + sprintf(out, "%g", magnitude);

	int exponent = estimate_exponent(magnitude);
	if (scale(magnitude, 5 - exponent) >= 1e6)
		exponent++;
	uint32_t six_digits = round_scaled(magnitude, 5 - exponent);
	if (unlikely(six_digits == 1000000)) {
		six_digits = 100000;
		exponent++;
	}

	uint64_t digits = six_digits_of(six_digits);
	int count = 8 - (unsigned)__builtin_clzll(digits) / 8;
	bool is_scientific = exponent < -4 || exponent > 5;
	if (exponent < 0 && !is_scientific) {
		out = (char *)mempcpy(out, "0.0000", 6) - 5 - exponent;
		put_digit_bytes(out, digits);
		return out + count;
	}
	int whole_digits = is_scientific ? 1 : exponent + 1;
	put_with_point(out, digits, whole_digits);
	out += count > whole_digits ? count + 1 : whole_digits;
	if (!is_scientific)
		return out;
	*out++ = 'e';
	*out++ = exponent < 0 ? '-' : '+';
	*out++ = (char)('0' + abs(exponent) / 10);
	*out++ = (char)('0' + abs(exponent) % 10);
	return out;
}

/* From 1 to a million, which is the usual case, this takes half the time of put_any_general(). */
char *put_general(char *out, double number)
{
	if (!(number >= 1 && number < 999999))
		return put_any_general(out, number);
	size_t exponent = (unsigned)estimate_exponent(number);
	exponent += number >= powers_of_ten[exponent + 1];
	double scaled = number * powers_of_ten[5 - exponent], sum = scaled + 0x1p52;
	uint32_t six_digits = bits_of(sum);
	if (unlikely(fabs(scaled - (sum - 0x1p52)) >= 0.5 || six_digits == 1000000))
		return put_any_general(out, number);
	if (exponent == 5)
		return put_6_digits(out, six_digits);

	uint64_t digits = six_digits_of(six_digits);
	size_t whole_digits = exponent + 1, count = (63 - __builtin_clzll(digits)) / 8 + 1;
	put_with_point(out, digits, (int)whole_digits);
	return out + (count > whole_digits ? count + 1 : whole_digits);
}

#define POWERS_4(a) a, (a)*10, (a)*100, (a)*1000
static const uint64_t whole_powers_of_ten[] = { POWERS_4(1ULL), POWERS_4(10000ULL),
						POWERS_4(100000000ULL), POWERS_4(1000000000000ULL),
						POWERS_4(10000000000000000ULL) };

static ALWAYS_INLINE void drop_zeros(uint64_t *fraction, int *decimals, int count)
{
	if (*fraction % whole_powers_of_ten[count] == 0) {
		*fraction /= whole_powers_of_ten[count];
		*decimals -= count;
	}
}

/* `digits` is the magnitude times 10^decimals, rounded, and has its whole part and a fraction. */
static ALWAYS_INLINE char *put_decimal(char *out, double magnitude, uint64_t digits, int decimals)
{
	uint64_t whole = (int64_t)magnitude,
		 fraction = digits - whole * whole_powers_of_ten[decimals];
	if (fraction % 10 == 0) {
		drop_zeros(&fraction, &decimals, 16);
		drop_zeros(&fraction, &decimals, 8);
		drop_zeros(&fraction, &decimals, 4);
		drop_zeros(&fraction, &decimals, 2);
		drop_zeros(&fraction, &decimals, 1);
	}
	// A leading 1 keeps the fraction's zeros, and the point then takes its place.
	char *point = put_unsigned(out, whole);
	out = put_unsigned(point, whole_powers_of_ten[decimals] + fraction);
	*point = '.';
	return out;
}

/* As %.17g, from 1e-3 up to 1e15, where 128 bits hold the digits exactly. */
static char *put_17_digits(char *out, double magnitude)
{
	uint64_t mantissa = (bits_of(magnitude) & ((1ULL << 52) - 1)) | 1ULL << 52;
	int shift = 1075 - (int)(bits_of(magnitude) >> 52);
	int decimals = 15 - estimate_exponent(magnitude);
	unsigned __int128 scaled = (unsigned __int128)mantissa * whole_powers_of_ten[decimals];
	for (; scaled >> shift < whole_powers_of_ten[16]; decimals++)
		scaled *= 10;
	uint64_t digits = (scaled + (1ULL << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
	return put_decimal(out, magnitude, digits, decimals);
}

char *put_exact(char *out, double number)
{
	double magnitude = fabs(number);
	*out = '-';
	out += signbit(number) != 0;
	if (unlikely(magnitude >= 1e15))
		return out + sprintf(out, "%.17g", magnitude);
	if ((double)(int64_t)magnitude == magnitude)
		return mempcpy(put_unsigned(out, (int64_t)magnitude), ".0", 2);

	// If fewer than 15 digits would do, 15 are the same with zeros after them.
	int decimals = MIN(14 - estimate_exponent(magnitude), 18);
	decimals -= magnitude * powers_of_ten[decimals] >= 1e15;
	int64_t digits = (int64_t)(magnitude * powers_of_ten[decimals] + 0.5);
	// Dividing two exact doubles rounds as a parser does, so it tells if the digits read back.
	if ((double)digits / powers_of_ten[decimals] == magnitude)
		return put_decimal(out, magnitude, digits, decimals);
	return magnitude >= 1e-3 ? put_17_digits(out, magnitude)
				 : out + sprintf(out, "%.17g", magnitude);
}
