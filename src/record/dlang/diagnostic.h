/* Reports a mistake in a script, with its line, its column and a tag for its kind. */
#pragma once

#include "record/dlang/script.h"

struct position {
	const struct script_source *source;
	uint32_t offset;
	uint32_t line; /* as the preprocessor's line markers have it */
};

#define E_SYNTAX "E_SYNTAX"
#define E_NAME "E_NAME"
#define E_TYPE "E_TYPE"
#define E_ARGUMENTS "E_ARGUMENTS"
#define E_FORMAT "E_FORMAT"
#define E_PROBE "E_PROBE"
#define E_OPTION "E_OPTION"
#define E_DESTRUCTIVE "E_DESTRUCTIVE"
#define E_UNSUPPORTED "E_UNSUPPORTED"
#define E_LIMIT "E_LIMIT"

NEVER_NULL struct error *error_at(struct position position, const char *tag, const char *format,
				  ...) PRINTF_LIKE(3, 4);
