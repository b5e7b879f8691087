/* Converts between doubles and unsigned integers that sort in the same order. */
#pragma once

#include <stdint.h>
#include <string.h>

#define SIGN_BIT (1ULL << 63)

static inline uint64_t key_of_real(double real)
{
	uint64_t bits;
	memcpy(&bits, &real, sizeof(bits));
	return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static inline double real_of_key(uint64_t key)
{
	uint64_t bits = key & SIGN_BIT ? key ^ SIGN_BIT : ~key;
	double real;
	memcpy(&real, &bits, sizeof(real));
	return real;
}
