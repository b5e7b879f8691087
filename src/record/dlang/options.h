/* A script's options, which -x and `#pragma D option` set. They have DTrace's names. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A flag is 0 or 1. */
struct script_options {
	uint64_t quiet, flowindent;
	uint64_t keeps_latest; /* bufpolicy=ring */
	uint64_t destructive, defaultargs, zdefs;
	uint64_t strsize, bufsize, aggsize, dynvarsize;
	uint64_t stackframes, ustackframes;
	uint64_t aggsortkey, aggsortrev, aggsortpos, aggsortkeypos;
};

struct script_options options_default(void);

/** From NAME or NAME=VALUE. Failures are ERROR_USAGE. */
struct error *options_set(struct script_options *options, const char *setting);

/** An interval, as in tick-5s and profile-997: a number and a unit, or else hertz. */
bool parse_rate(const char *text, uint64_t *interval_ns);
