/*
 * The side file `clock` holds the alignment of a streamed trace (ctf/metadata/alignment.h): a u64
 * version and then the knots, all little-endian. Knots are only added beyond what readers have been
 * shown, so an event has the same time live and afterwards.
 */
#pragma once

#include "ctf/metadata/alignment.h"

#include <stdbool.h>

#define CLOCK_FILE_VERSION 1
#define SLOPE_LIMIT_PPB 1000000

/* A year of the longest intervals between measurements. */
#define KNOT_LIMIT (2U << 20)

/** Add the knots that the file has gained. False at one that is damaged, or at another version. */
bool clock_file_read(int fd, knot_vector *knots);

/** Whether the figures are small enough that sums of them cannot overflow. */
bool sample_is_sound(const struct clock_sample *sample);
