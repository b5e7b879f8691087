/*
 * Tracepoints in one line each, for C11 and C++11, with no provider header.
 *
 * A name is a string literal, by custom "provider:event". While nobody records an event it costs a
 * load and a branch, and its arguments are not evaluated. All but tracelight_printf are safe in
 * signal handlers.
 */
#ifndef TRACELIGHT_TRACE_H
#define TRACELIGHT_TRACE_H
#pragma GCC system_header

#include <tracelight/detail/inline_event.h>

/**
 * An event with up to 16 fields, each written (name, value):
 *
 *     tracelight_event("http:reply", (status, 200), (path, request->path), (seconds, 0.25));
 *
 * The value's type decides the field's: an integer, a floating-point number, a string (`char *`,
 * and in C++ `std::string` or `std::string_view`), or any other pointer, shown in hexadecimal.
 */
#define tracelight_event(...) TRACELIGHT__INLINE_EVENT(__VA_ARGS__)

/** A span from here to the end of the enclosing block: the events NAME_begin and NAME_end. */
#define tracelight_span(name) \
	TRACELIGHT__SCOPED_SPAN(name, TRACELIGHT__JOIN(tracelight__span_, __COUNTER__))

/** A span that may end in another function or thread. Spans open at once need different ids. */
#define tracelight_span_begin(name, id) tracelight_event(name "_begin", (span_id, (uint64_t)(id)))
#define tracelight_span_end(name, id) tracelight_event(name "_end", (span_id, (uint64_t)(id)))

/** The present value of a quantity, such as a queue's length. */
#define tracelight_counter(name, value) tracelight_event(name, (counter, value))

/** The event user_generic:string. */
#define tracelight_string(string)                       \
	TRACELIGHT__BUILTIN(TRACELIGHT_ABI_USER_STRING, \
			    tracelight_abi_emit_builtin(TRACELIGHT_ABI_USER_STRING, string, NULL))

/** The event user_generic:slow_printf. */
#define tracelight_printf(...)              \
	TRACELIGHT__BUILTIN(                \
		TRACELIGHT_ABI_USER_PRINTF, \
		tracelight_abi_printf(TRACELIGHT_ABI_USER_PRINTF, NULL, 0, NULL, __VA_ARGS__))

/** Label the calling thread from now on: the event user_generic:thread_brand. */
#define tracelight_thread_brand(name)             \
	TRACELIGHT__BUILTIN(                      \
		TRACELIGHT_ABI_USER_THREAD_BRAND, \
		tracelight_abi_emit_builtin(TRACELIGHT_ABI_USER_THREAD_BRAND, name, NULL))

#endif
