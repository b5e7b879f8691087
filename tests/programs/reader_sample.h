/* The tracepoints of reader_sample.c. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER sample

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "reader_sample.h"

#if !defined(READER_SAMPLE_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define READER_SAMPLE_H

#include <lttng/tracepoint.h>
#include <stdint.h>

// clang-format off
TRACEPOINT_EVENT(sample, request, TP_ARGS(int, number, const char *, path),
	TP_FIELDS(
		ctf_integer(int, number, number)
		ctf_integer(long, offset, number * 4096L)
		ctf_string(path, path)
		ctf_float(double, load, number / 7.0)))

TRACEPOINT_ENUM(sample, state,
	TP_ENUM_VALUES(
		ctf_enum_value("IDLE", 0)
		ctf_enum_range("BUSY", 1, 2)))

TRACEPOINT_EVENT(sample, kinds, TP_ARGS(int, number, const char *, path, const int16_t *, shorts),
	TP_FIELDS(
		ctf_integer_hex(int, negated, -number)
		ctf_integer_network(uint16_t, port, number)
		ctf_float(float, third, number / 3.0F)
		ctf_enum(sample, state, int, state, number % 4)
		ctf_array(int16_t, shorts, shorts, 3)
		ctf_sequence(int16_t, some, shorts, unsigned, number % 4)
		ctf_array_text(char, head, path, 4)
		ctf_sequence_text(char, part, path, size_t, 1 + number % 4)))
TRACEPOINT_LOGLEVEL(sample, kinds, TRACE_WARNING)
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
