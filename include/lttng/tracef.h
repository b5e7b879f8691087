/* printf-style events, named lttng_ust_tracef:event. */
#ifndef TRACELIGHT_LTTNG_TRACEF_H
#define TRACELIGHT_LTTNG_TRACEF_H
#pragma GCC system_header

#include <lttng/tracepoint.h>

#define lttng_ust_tracef(...)          \
	TRACELIGHT__BUILTIN(           \
		TRACELIGHT_ABI_TRACEF, \
		tracelight_abi_printf(TRACELIGHT_ABI_TRACEF, NULL, 0, NULL, __VA_ARGS__))
#define lttng_ust_vtracef(format, arguments) \
	TRACELIGHT__BUILTIN(                 \
		TRACELIGHT_ABI_TRACEF,       \
		tracelight_abi_vprintf(TRACELIGHT_ABI_TRACEF, NULL, 0, NULL, format, arguments))

#if LTTNG_UST_COMPAT_API(0)
#define tracef lttng_ust_tracef
#endif

#endif
