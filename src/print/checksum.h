/* A number that depends on every value that a line would show, to check a decoding without text. */
#pragma once

#include "ctf/read/reader.h"

/**
 * The sum, modulo 2^64, of the event's time and of its values: integers as they are, floats by the
 * bits of their double, and text, blobs and wide integers byte by byte.
 */
uint64_t event_checksum(const struct ctf_event *event);
