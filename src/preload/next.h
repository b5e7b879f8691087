/* Wrapping the C library's functions. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

struct next_function {
	const char *name;
	void *address;
};

/** The definition that ours hides. */
#define NEXT(function)                                                                          \
	({                                                                                      \
		static struct next_function next_                                               \
			__attribute__((used, section("next_functions"))) = { #function, NULL }; \
		if (unlikely(!next_.address))                                                   \
			helper_find_next();                                                     \
		if (!next_.address)                                                             \
			__builtin_trap();                                                       \
		(__typeof__(&(function)))next_.address;                                         \
	})

/** All at once, before main: later, dlsym would clear the error that dlerror is about to report. */
COLD void helper_find_next(void);
