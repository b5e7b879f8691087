/*
 * Checks on text from traces, which may hold any bytes. `left` is how many may be read, and is at
 * least 1; a `length` may be 0.
 */
#pragma once

#include "base/text.h"

#include <stddef.h>
#include <stdint.h>

/** The length of the UTF-8 sequence at `text`, or 0 if it is not a valid one. */
size_t utf8_length(const uint8_t *text, size_t left);

/** The length of the character at `text`, or 0 if it is a control character or not UTF-8. */
size_t printable_length(const uint8_t *text, size_t left);

/** How many of the first bytes are ASCII. */
size_t ascii_prefix_length(const char *text, size_t length);

/** How many of the first bytes are valid UTF-8. */
size_t utf8_prefix_length(const char *text, size_t length);

/** Append a text, with U+FFFD in the place of each byte that is not UTF-8. */
void utf8_append_mended(struct text *out, const char *text, size_t length);
