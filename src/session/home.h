/* Where a user's state lives. Two homes never meet. */
#pragma once

/**
 * $TRACELIGHT_HOME, or else ~/.tracelight. It may not exist yet. Programs find the sessions of the
 * home that the same variable names in their own environment.
 */
const char *tracelight_home(void);
