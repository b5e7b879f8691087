/* printf-style events with a level and a place in the source, named lttng_ust_tracelog:LEVEL. */
#ifndef TRACELIGHT_LTTNG_TRACELOG_H
#define TRACELIGHT_LTTNG_TRACELOG_H
#pragma GCC system_header

#include <lttng/tracepoint.h>

#define TRACELIGHT__TRACELOG(function, level, ...)                                               \
	TRACELIGHT__BUILTIN(TRACELIGHT_ABI_TRACELOG + (int)(level),                              \
			    function(TRACELIGHT_ABI_TRACELOG + (int)(level), __FILE__, __LINE__, \
				     __func__, __VA_ARGS__))
#define lttng_ust_tracelog(level, ...) \
	TRACELIGHT__TRACELOG(tracelight_abi_printf, level, __VA_ARGS__)
#define lttng_ust_vtracelog(level, format, arguments) \
	TRACELIGHT__TRACELOG(tracelight_abi_vprintf, level, format, arguments)

#if LTTNG_UST_COMPAT_API(0)
#define tracelog lttng_ust_tracelog
#endif

#endif
