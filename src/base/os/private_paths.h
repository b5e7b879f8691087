/*
 * The paths of our files in shared memory, which no trace may show. Whoever knows the name of a
 * `record`'s files can use them. That name has a prefix by which it is known wherever it turns up:
 * in a relative path, in a variable, or in the calls of another recorder.
 */
#pragma once

#include <stddef.h>

#define PRIVATE_NAME "tracelight-" /* is in each of them */
#define SECRET_PREFIX PRIVATE_NAME "secret-"
#define HIDDEN_PATH "[tracelight]"

/** Put HIDDEN_PATH in place of each, and fill the rest with NULs. Returns the new length. */
size_t hide_private_paths(char *text, size_t length);
