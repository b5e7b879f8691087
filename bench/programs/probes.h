/* The same source is built against Tracelight and against LTTng-UST. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER bench
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "probes.h"

#if !defined(BENCH_PROBES_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_PROBES_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT(bench, integer, TP_ARGS(int, n), TP_FIELDS(ctf_integer(int, n, n)))

TRACEPOINT_EVENT(bench, mixed, TP_ARGS(int, n, long, wide, const char *, text, double, real),
	TP_FIELDS(
		ctf_integer(int, n, n)
		ctf_integer(long, wide, wide)
		ctf_string(text, text)
		ctf_float(double, real, real)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
