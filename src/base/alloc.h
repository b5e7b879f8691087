/* Allocation that aborts on failure. Check any size that came from input before calling. */
#pragma once

#include "base/compiler.h"

#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *memory, size_t count, size_t size);
NEVER_NULL void *xmalloc_aligned(size_t alignment, size_t size);
NEVER_NULL char *xstrdup(const char *string);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/** In a function whose parameters end with `format, ...`: what they print, as a new string. */
#define FORMAT_VARARGS(format)                                     \
	({                                                         \
		va_list arguments_;                                \
		va_start(arguments_, format);                      \
		char *formatted_ = xvasprintf(format, arguments_); \
		va_end(arguments_);                                \
		formatted_;                                        \
	})

/** A zeroed object. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
