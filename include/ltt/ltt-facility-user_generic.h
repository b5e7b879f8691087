/*
 * The user trace calls of LTTng 0.x. They do nothing unless LTT_TRACE is defined. With LTT_BLOCKING
 * defined as 1 they wait for room rather than drop an event. LTT_TRACE_FAST makes no difference.
 */
#ifndef TRACELIGHT_LTT_FACILITY_USER_GENERIC_H
#define TRACELIGHT_LTT_FACILITY_USER_GENERIC_H

#include <tracelight/detail/slots.h>

#ifdef LTT_TRACE
#define TRACELIGHT__LTT_IS_ON(builtin) TRACELIGHT__IS_ON(tracelight_abi_builtins[builtin])
#else
#define TRACELIGHT__LTT_IS_ON(builtin) 0
#endif

#if defined(LTT_BLOCKING) && LTT_BLOCKING + 0
#define TRACELIGHT__LTT_WAIT TRACELIGHT_ABI_WAIT
#else
#define TRACELIGHT__LTT_WAIT 0
#endif

#define TRACELIGHT__LTT_BODY(builtin, first, second)                                               \
	if (TRACELIGHT__LTT_IS_ON(builtin))                                                        \
		tracelight_abi_emit_builtin((int)(builtin) + TRACELIGHT__LTT_WAIT, first, second); \
	return 0

TRACELIGHT__INLINE int trace_user_generic_string(const char *data)
{
	TRACELIGHT__LTT_BODY(TRACELIGHT_ABI_USER_STRING, data, NULL);
}

TRACELIGHT__INLINE int trace_user_generic_string_pointer(const char *string, const void *pointer)
{
	TRACELIGHT__LTT_BODY(TRACELIGHT_ABI_USER_STRING_POINTER, string, pointer);
}

TRACELIGHT__INLINE int trace_user_generic_function_entry(const void *this_fn, const void *call_site)
{
	TRACELIGHT__LTT_BODY(TRACELIGHT_ABI_USER_FUNCTION_ENTRY, this_fn, call_site);
}

TRACELIGHT__INLINE int trace_user_generic_function_exit(const void *this_fn, const void *call_site)
{
	TRACELIGHT__LTT_BODY(TRACELIGHT_ABI_USER_FUNCTION_EXIT, this_fn, call_site);
}

TRACELIGHT__INLINE int trace_user_generic_thread_brand(const char *name)
{
	TRACELIGHT__LTT_BODY(TRACELIGHT_ABI_USER_THREAD_BRAND, name, NULL);
}

#endif
