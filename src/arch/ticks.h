/*
 * The CPU's own counter of time, which is cheaper to read than the kernel's clock. Its unit is the
 * tick. inprocess/ring/tick_map.h turns ticks into nanoseconds. A CPU defines:
 *
 * ticks_read()            The counter, read after every earlier load, so that an event is never
 *                         dated before its cause.
 * ticks_are_steady()      Whether the CPU promises one rate, whatever its speed or sleep state.
 * ARCH_TICKS_CLOCKSOURCE  The kernel's name for the counter, or "" if we do not use it.
 */
#pragma once

#include "arch/arch.h"
#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

#include ARCH_HEADER(ticks.h)
