#include "analysis/model/own_frame.h"

#include "base/pattern.h"

#include <string.h>

static bool matches_any(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (pattern_matches(*patterns, text, strlen(text)))
			return true;
	return false;
}

/* Templates are compiled into the program, so they are known by their header or their name. */
static bool is_of_runtime(const struct frame *frame)
{
	static const char *const binaries[] = { "libc.so*",   "libc-*.so",    "ld-linux*",
						"libstdc++*", "libc++*",      "libgfortran*",
						"libgcc_s*",  "libjemalloc*", "libtcmalloc*",
						NULL };
	static const char *const headers[] = { "*/include/c++/*", "*/include/*/c++/*", NULL };
	static const char *const functions[] = { "std::*",	"void std::*",	 "__gnu_cxx::*",
						 "__gthread_*", "operator new*", "xmalloc",
						 "xcalloc",	"xrealloc",	 "xstrdup",
						 "g_malloc*",	"g_realloc*",	 "g_mutex_*",
						 "g_cond_*",	"uv_mutex_*",	 "uv_cond_*",
						 NULL };
	return matches_any(binaries, basename(frame->binary)) ||
	       matches_any(headers, frame->file) || matches_any(functions, frame->function);
}

const struct stack *stack_own_frame(const struct stack *stack)
{
	// The root is _start or the mark of a cut, which says nothing.
	for (const struct stack *at = stack; at && at->caller; at = at->caller)
		if (!is_of_runtime(at->frame))
			return at;
	return stack;
}
