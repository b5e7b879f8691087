/* Sizes and times as users type and read them. Parse failures are ERROR_USAGE. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/** A whole number. */
struct error *parse_count(const char *text, uint64_t *count);

/** Bytes, with an optional k, M or G (powers of 1024; any letter case; B or iB may follow). */
struct error *parse_size(const char *text, uint64_t *bytes);

/** A time with ns, us, ms, s, m or h. A bare number is seconds. Fractions are exact. */
struct error *parse_duration(const char *text, uint64_t *duration_ns);

struct unit_text {
	char text[32];
};

/** "512 B", "1.5 MiB" */
struct unit_text format_size(uint64_t bytes);

/** "1,234,567" */
struct unit_text format_count(uint64_t count);

/** To three digits: "512 ns", "1.50 ms", "20.0 s" */
struct unit_text format_duration(uint64_t duration_ns);
