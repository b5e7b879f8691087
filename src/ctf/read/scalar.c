#include "ctf/read/scalar.h"

#include "base/compiler.h"
#include "ctf/read/plan.h"

#include <math.h>

/* Bit fields fill a byte from its low end in little-endian, and from its high end in big-endian. */
static uint64_t read_bits(const uint8_t *bytes, uint64_t bit, unsigned count, bool is_big_endian)
{
	uint64_t first = ctf_load_le64(bytes + bit / 8), ninth = bytes[bit / 8 + 8];
	unsigned skip = bit % 8;
	if (is_big_endian)
		return (__builtin_bswap64(first) << skip | ninth >> (8 - skip)) >> (64 - count);
	return (first >> skip | ninth << 1 << (63 - skip)) & ctf_low_bits(count);
}

static uint64_t reverse_bits(uint64_t bits, unsigned count)
{
	uint64_t reversed = 0;
	for (unsigned i = 0; i < count; i++)
		reversed = reversed << 1 | (bits >> i & 1);
	return reversed;
}

/* `count` bits of a field's value, from the one that weighs 2^`lowest` up. */
static uint64_t read_part(const struct ctf_field *field, const uint8_t *bytes, uint64_t bit,
			  unsigned lowest, unsigned count)
{
	bool is_big_endian = field->byte_order == CTF_BIG_ENDIAN;
	bit += is_big_endian != field->is_reversed ? field->length - lowest - count : lowest;
	uint64_t bits = read_bits(bytes, bit, count, is_big_endian);
	return field->is_reversed ? reverse_bits(bits, count) : bits;
}

static uint64_t extend_sign(uint64_t bits, unsigned count)
{
	uint64_t sign_bit = 1ULL << (count - 1);
	return (bits ^ sign_bit) - sign_bit;
}

/* Any IEEE 754 binary format. Digits past a double's are dropped. */
static double read_unusual_float(const struct ctf_field *field, const uint8_t *bytes, uint64_t bit)
{
	unsigned fraction_bits = field->length - field->exponent_bits - 1;
	unsigned kept_bits = MIN(fraction_bits, 63);
	uint64_t fraction = read_part(field, bytes, bit, fraction_bits - kept_bits, kept_bits);
	int exponent = (int)read_part(field, bytes, bit, fraction_bits, field->exponent_bits);
	int all_ones = (1 << field->exponent_bits) - 1;

	double magnitude = fraction ? NAN : INFINITY;
	if (exponent != all_ones)
		magnitude = ldexp((double)(fraction | (uint64_t)(exponent > 0) << kept_bits),
				  MAX(exponent, 1) - all_ones / 2 - (int)kept_bits);
	return read_part(field, bytes, bit, field->length - 1, 1) ? -magnitude : magnitude;
}

struct ctf_value ctf_read_scalar(const struct ctf_field *field, const uint8_t *bytes, uint64_t bit)
{
	bool is_single = field->length == 32 && field->exponent_bits == 8;
	bool is_double = field->length == 64 && field->exponent_bits == 11;
	if (field->kind == CTF_FLOAT && !is_single && !is_double)
		return (struct ctf_value){ .f = read_unusual_float(field, bytes, bit) };

	uint64_t bits = read_part(field, bytes, bit, 0, field->length);
	if (field->kind == CTF_FLOAT && is_single) {
		float single;
		memcpy(&single, &(uint32_t){ bits }, sizeof(single));
		return (struct ctf_value){ .f = single };
	}
	return (struct ctf_value){ .u = field->is_signed ? extend_sign(bits, field->length)
							 : bits };
}

void ctf_read_wide(const struct ctf_field *field, const uint8_t *bytes, uint64_t bit, uint8_t *out)
{
	for (unsigned lowest = 0; lowest < field->length; lowest += 8) {
		unsigned count = MIN(8, field->length - lowest);
		uint64_t bits = read_part(field, bytes, bit, lowest, count);
		*out++ = field->is_signed ? extend_sign(bits, count) : bits;
	}
}

static char *put_utf8(char *out, uint32_t code)
{
	if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		code = 0xfffd;
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	*out++ = (char)((following ? 0xff80 >> following : 0) | code >> 6 * following);
	while (following--)
		*out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return out;
}

size_t ctf_text_to_utf8(const struct ctf_field *field, const uint8_t *bytes, size_t size, char *out)
{
	bool is_big_endian = field->byte_order == CTF_BIG_ENDIAN;
	size_t unit = field->unit_bytes;
	char *start = out;
	for (size_t at = 0; at + unit <= size; at += unit) {
		uint32_t code = read_bits(bytes + at, 0, unit * 8, is_big_endian);
		if (!code)
			break;
		if (unit == 2 && code >> 10 == 0xd800 >> 10 && at + 4 <= size) {
			uint32_t low = read_bits(bytes + at + 2, 0, 16, is_big_endian);
			if (low >> 10 == 0xdc00 >> 10) {
				code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
				at += 2;
			}
		}
		out = put_utf8(out, code);
	}
	return out - start;
}
