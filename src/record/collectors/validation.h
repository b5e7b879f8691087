/* Runs an instrument's <validation> script, which decides whether it can run on this machine. */
#pragma once

#include "base/error.h"

/**
 * Run the script with sh, beside common_validation.sh. If it fails, or takes over ten seconds, the
 * error holds what it printed.
 */
struct error *validation_run(const char *script);
