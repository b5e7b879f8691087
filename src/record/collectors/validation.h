/* An instrument's own say on whether it can run here. */
#pragma once

#include "base/error.h"

/**
 * Run the script with sh, beside common_validation.sh. If it fails, or takes over ten seconds, the
 * error holds what it printed.
 */
struct error *validation_run(const char *script);
