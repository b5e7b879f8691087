#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER app
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "puppet.h"

#if !defined(PUPPET_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define PUPPET_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT(app, request, TP_ARGS(long, n, const char *, path, long, latency),
	TP_FIELDS(
		ctf_integer(long, n, n)
		ctf_string(path, path)
		ctf_integer(long, latency, latency)))
TRACEPOINT_LOGLEVEL(app, request, TRACE_INFO)

TRACEPOINT_EVENT(app, slow, TP_ARGS(long, n), TP_FIELDS(ctf_integer(long, n, n)))
TRACEPOINT_LOGLEVEL(app, slow, TRACE_WARNING)

TRACEPOINT_EVENT(app, failed, TP_ARGS(long, n), TP_FIELDS(ctf_integer(long, n, n)))
TRACEPOINT_LOGLEVEL(app, failed, TRACE_ERR)

TRACEPOINT_EVENT(app, detail, TP_ARGS(long, n),
	TP_FIELDS(ctf_integer(long, n, n) ctf_float(double, half, n / 2.0)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
