/* The collector of every instrument that has a D script. It runs the script in the recorder. */
#pragma once

#include "record/collectors/collector.h"

extern const struct collector script_collector;

/** Compile the script, and see that it suits the packets. Errors name the file. */
struct error *script_collector_check(const struct dtracelet *instrument);
