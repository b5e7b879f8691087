/*
 * Checks on text from traces, which may hold any bytes. `left` is how many may be read, and is at
 * least 1.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/** The length of the UTF-8 sequence at `text`, or 0 if it is not a valid one. */
size_t utf8_length(const uint8_t *text, size_t left);

/** The length of the character at `text`, or 0 if it is a control character or not UTF-8. */
size_t printable_length(const uint8_t *text, size_t left);
