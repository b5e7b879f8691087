/* cmocka, and the few helpers that every unit test wants. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline void assert_ok(struct error *err)
{
	if (err) {
		fail_msg("%s", err->message);
		abort(); // not reached; tells the analyzer so
	}
}

static inline void assert_fails_with(struct error *err, const char *part_of_message)
{
	if (!err || !strstr(err->message, part_of_message))
		fail_msg("wanted \"%s\", got \"%s\"", part_of_message,
			 err ? err->message : "success");
	error_free(err);
}

/** A seeded generator (SplitMix64) for property tests. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}
