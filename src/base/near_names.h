/* Suggestions for a name or pattern that matched nothing. */
#pragma once

#include "base/vector.h"

/** The few distinct names most like `typed`, best first and joined by commas. NULL if none is. */
char *near_names(const char *typed, const string_vector *names);
