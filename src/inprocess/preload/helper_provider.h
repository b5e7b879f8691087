/* The events that every helper has. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER HELPER
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "inprocess/preload/helper_provider.h"

#if !defined(HELPER_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define HELPER_PROVIDER_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT(HELPER, start, TP_ARGS(const char *, path), TP_FIELDS(ctf_string(path, path)))
TRACEPOINT_EVENT(HELPER, end, TP_ARGS(), TP_FIELDS())
TRACEPOINT_EVENT(HELPER, handover, TP_ARGS(const void *, message, size_t, size),
	TP_FIELDS(ctf_sequence(uint8_t, message, message, uint32_t, size)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
