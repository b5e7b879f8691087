#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *or_abort(void *memory)
{
	if (unlikely(!memory)) {
		fputs("tracelight: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return or_abort(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	return or_abort(calloc(count ?: 1, size ?: 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return or_abort(reallocarray(memory, count ?: 1, size ?: 1));
}

void *xmalloc_aligned(size_t alignment, size_t size)
{
	return or_abort(aligned_alloc(alignment, ALIGN_UP(size ?: 1, alignment)));
}

char *xstrdup(const char *string)
{
	return or_abort(strdup(string));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *string;
	return or_abort(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *xasprintf(const char *format, ...)
{
	return FORMAT_VARARGS(format);
}
