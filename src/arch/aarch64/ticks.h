/* The counter of aarch64 is not used, so no recorder asks for ticks. See arch/ticks.h. */
#pragma once

#include "base/os/clock.h"

#define ARCH_TICKS_CLOCKSOURCE ""
#define ticks_read() monotonic_ns()
#define ticks_are_steady() false
