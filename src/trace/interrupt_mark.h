/*
 * Marks a second class of sched_waking, for the wake-ups that an interrupt makes. It has the same
 * name and fields, so LTTng's readers see no difference.
 */
#pragma once

#define INTERRUPT_MODEL_URI "tracelight:interrupt"
