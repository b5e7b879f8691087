/* Every kind of field and declaration, in both spellings. Builds against LTTng-UST too. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER every
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "every_field.h"

#if !defined(EVERY_FIELD_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define EVERY_FIELD_H

#include <lttng/tracepoint.h>
#include <stdint.h>

// clang-format off
#define POINT_ARGUMENTS int, x, int, y
#define POINT_FIELDS(prefix) ctf_integer(int, prefix##_x, x) ctf_integer(int, prefix##_y, y)

TRACEPOINT_ENUM(every, colour, TP_ENUM_VALUES(
	ctf_enum_auto("none")
	ctf_enum_value("red", 3)
	ctf_enum_auto("after red")
	ctf_enum_range("a \"range\"", 10, 20)
	ctf_enum_auto("after the range")
	ctf_enum_value("negative", -2)))

TRACEPOINT_EVENT(every, scalars,
	TP_ARGS(int, number, uint32_t, network, double, real, bool, truth, const char *, text),
	TP_FIELDS(
		ctf_integer(int, plain, number)
		ctf_integer_hex(int, hex, number)
		ctf_integer(long, widened, number)
		ctf_integer(int8_t, narrowed, number)
		ctf_integer(uint16_t, made_unsigned, number)
		ctf_integer(uint64_t, huge, number)
		ctf_integer(char, letter, 'a')
		ctf_integer_hex(const void *, pointer, (const void *)0x1234)
		ctf_integer_network(uint32_t, network, network)
		ctf_integer_network_hex(uint16_t, network_hex, (uint16_t)network)
		ctf_integer_nowrite(int, hidden, number)
		ctf_float(float, single, (float)real)
		ctf_float(double, twice, real)
		ctf_float_nowrite(double, hidden_real, real)
		ctf_integer(bool, truth, truth)
		ctf_string(text, text)
		ctf_string_nowrite(hidden_text, text)
		ctf_enum(every, colour, int, colour, number)
		ctf_enum_nowrite(every, colour, int, hidden_colour, number)
		ctf_integer(int, struct, 1)
		ctf_integer(int, _underscored, 2)
		ctf_unused(truth)))
TRACEPOINT_LOGLEVEL(every, scalars, TRACE_WARNING)
TRACEPOINT_MODEL_EMF_URI(every, scalars, "http://example.org/scalars")

TRACEPOINT_EVENT(every, arrays, TP_ARGS(const long *, longs, const uint16_t *, shorts, const char *, text, size_t, length),
	TP_FIELDS(
		ctf_array(long, longs, longs, 3)
		ctf_array_hex(long, hex, longs, 2)
		ctf_array_network(uint16_t, network, shorts, 3)
		ctf_array_network_hex(uint16_t, network_hex, shorts, 3)
		ctf_array_text(char, text, text, 10)
		ctf_array_nowrite(long, hidden1, longs, 3)
		ctf_array_nowrite_hex(long, hidden2, longs, 3)
		ctf_array_network_nowrite(long, hidden3, longs, 3)
		ctf_array_network_nowrite_hex(long, hidden4, longs, 3)
		ctf_array_text_nowrite(char, hidden5, text, 10)
		ctf_sequence(char, chars, text, size_t, length)
		ctf_sequence_hex(long, some_hex, longs, uint8_t, length % 4)
		ctf_sequence_network(uint16_t, some_network, shorts, unsigned, length % 4)
		ctf_sequence_network_hex(uint16_t, some_network_hex, shorts, uint16_t, length % 4)
		ctf_sequence_text(char, some_text, text, size_t, length)
		ctf_sequence_nowrite(char, hidden6, text, size_t, length)
		ctf_sequence_nowrite_hex(char, hidden7, text, size_t, length)
		ctf_sequence_network_nowrite(char, hidden8, text, size_t, length)
		ctf_sequence_network_nowrite_hex(char, hidden9, text, size_t, length)
		ctf_sequence_text_nowrite(char, hidden10, text, size_t, length)
		ctf_integer(int, last, 7)))

TRACEPOINT_EVENT(every, no_arguments, TP_ARGS(), TP_FIELDS())
TRACEPOINT_EVENT(every, void_arguments, TP_ARGS(void), )

TRACEPOINT_EVENT_CLASS(every, point, TP_ARGS(POINT_ARGUMENTS), TP_FIELDS(POINT_FIELDS(at)))
TRACEPOINT_EVENT_INSTANCE(every, point, legacy_instance, TP_ARGS(POINT_ARGUMENTS))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(every, point, every, new_instance, LTTNG_UST_TP_ARGS(int, x, int, y))
LTTNG_UST_TRACEPOINT_LOGLEVEL(every, new_instance, LTTNG_UST_TRACEPOINT_LOGLEVEL_EMERG)

LTTNG_UST_TRACEPOINT_ENUM(every, size, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_range("small", 0, 9)
	lttng_ust_field_enum_value("largest", UINT64_MAX)))

LTTNG_UST_TRACEPOINT_EVENT(every, ten,
	LTTNG_UST_TP_ARGS(int, a, int, b, int, c, int, d, int, e, int, f, int, g, int, h, float, i, uint64_t, j),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int, sum, a + b + c + d + e + f + g + h)
		lttng_ust_field_float(float, i, i)
		lttng_ust_field_enum(every, size, uint64_t, j, j)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
