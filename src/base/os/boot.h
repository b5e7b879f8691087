/* What identifies this boot of the machine, and ties its monotonic clock to the time of day. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/** The kernel's random UUID for this boot. NULL if /proc does not give it. */
const char *boot_id(struct arena *arena);

/** What to add to monotonic_ns() to get the time since the Unix epoch, as measured now. */
uint64_t measure_clock_offset_ns(void);
