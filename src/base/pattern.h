/*
 * LTTng's wildcards, for event names and for strings in filters: `*` matches any run of bytes, and
 * a backslash makes the next byte literal. Allocates nothing, so the tracer library uses it too.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** Whether the whole of text[0..length) matches. */
bool pattern_matches(const char *pattern, const char *text, size_t length);
