/* Libraries that few commands need, loaded when first used so that the others start no slower. */
#pragma once

#include "base/error.h"

struct late_function {
	const char *name;
	void *pointer; /* to the function pointer to set */
};

#define LATE_MEMBER(name) __typeof__(name) *name;

/** For a structure that has a LATE_MEMBER() for each function. */
#define LATE_FUNCTION(table, name)   \
	{                            \
#name, &(table).name \
	}

/** `package` is Debian's, for the error. Any thread may call it, any number of times. */
struct error *late_library_load(const char *soname, const char *package,
				const struct late_function *functions, size_t count);
