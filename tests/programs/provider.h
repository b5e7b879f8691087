/* The provider that most test programs use. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER test
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "provider.h"

#if !defined(TEST_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define TEST_PROVIDER_H

#include <lttng/tracepoint.h>

// clang-format off
TRACEPOINT_EVENT(test, number, TP_ARGS(int, source, long, n),
	TP_FIELDS(ctf_integer(int, source, source) ctf_integer(long, n, n)))

TRACEPOINT_EVENT(test, text, TP_ARGS(long, n, const char *, text),
	TP_FIELDS(ctf_integer(long, n, n) ctf_string(text, text)))

TRACEPOINT_EVENT(test, bytes, TP_ARGS(const void *, bytes, size_t, size),
	TP_FIELDS(ctf_sequence(uint8_t, bytes, bytes, size_t, size)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
