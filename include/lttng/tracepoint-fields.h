/* The fields of an LTTng-UST event. Included by <lttng/tracepoint.h>. */
#ifndef TRACELIGHT_LTTNG_TRACEPOINT_FIELDS_H
#define TRACELIGHT_LTTNG_TRACEPOINT_FIELDS_H
#pragma GCC system_header

#include <tracelight/detail/fields.h>

#define lttng_ust_field_integer(type, name, value) \
	TRACELIGHT__INTEGER(TRACELIGHT__PLAIN, type, name, value)
#define lttng_ust_field_integer_hex(type, name, value) \
	TRACELIGHT__INTEGER(TRACELIGHT__HEX, type, name, value)
#define lttng_ust_field_integer_network(type, name, value) \
	TRACELIGHT__INTEGER(TRACELIGHT__NET, type, name, value)
#define lttng_ust_field_integer_network_hex(type, name, value) \
	TRACELIGHT__INTEGER(TRACELIGHT__NET_HEX, type, name, value)
#define lttng_ust_field_integer_nowrite(type, name, value) \
	TRACELIGHT__INTEGER(TRACELIGHT__NOWRITE(TRACELIGHT__PLAIN), type, name, value)

#define lttng_ust_field_float(type, name, value) \
	TRACELIGHT__FLOAT(TRACELIGHT__PLAIN, type, name, value)
#define lttng_ust_field_float_nowrite(type, name, value) \
	TRACELIGHT__FLOAT(TRACELIGHT__NOWRITE(TRACELIGHT__PLAIN), type, name, value)

#define lttng_ust_field_string(name, value) TRACELIGHT__STRING(TRACELIGHT__PLAIN, name, value)
#define lttng_ust_field_string_nowrite(name, value) \
	TRACELIGHT__STRING(TRACELIGHT__NOWRITE(TRACELIGHT__PLAIN), name, value)

#define lttng_ust_field_enum(provider, labels, type, name, value) \
	TRACELIGHT__ENUM(TRACELIGHT__PLAIN, provider, labels, type, name, value)
#define lttng_ust_field_enum_nowrite(provider, labels, type, name, value)                      \
	TRACELIGHT__ENUM(TRACELIGHT__NOWRITE(TRACELIGHT__PLAIN), provider, labels, type, name, \
			 value)

#define lttng_ust_field_array(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__PLAIN, type, name, value, count)
#define lttng_ust_field_array_hex(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__HEX, type, name, value, count)
#define lttng_ust_field_array_network(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NET, type, name, value, count)
#define lttng_ust_field_array_network_hex(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NET_HEX, type, name, value, count)
#define lttng_ust_field_array_text(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__AS_TEXT, type, name, value, count)
#define lttng_ust_field_array_nowrite(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NOWRITE(TRACELIGHT__PLAIN), type, name, value, count)
#define lttng_ust_field_array_nowrite_hex(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NOWRITE(TRACELIGHT__HEX), type, name, value, count)
#define lttng_ust_field_array_network_nowrite(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NOWRITE(TRACELIGHT__NET), type, name, value, count)
#define lttng_ust_field_array_network_nowrite_hex(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NOWRITE(TRACELIGHT__NET_HEX), type, name, value, count)
#define lttng_ust_field_array_text_nowrite(type, name, value, count) \
	TRACELIGHT__ARRAY(TRACELIGHT__NOWRITE(TRACELIGHT__AS_TEXT), type, name, value, count)

#define lttng_ust_field_sequence(type, name, value, length_type, length) \
	TRACELIGHT__SEQUENCE(TRACELIGHT__PLAIN, type, name, value, length_type, length)
#define lttng_ust_field_sequence_hex(type, name, value, length_type, length) \
	TRACELIGHT__SEQUENCE(TRACELIGHT__HEX, type, name, value, length_type, length)
#define lttng_ust_field_sequence_network(type, name, value, length_type, length) \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NET, type, name, value, length_type, length)
#define lttng_ust_field_sequence_network_hex(type, name, value, length_type, length) \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NET_HEX, type, name, value, length_type, length)
#define lttng_ust_field_sequence_text(type, name, value, length_type, length) \
	TRACELIGHT__SEQUENCE(TRACELIGHT__AS_TEXT, type, name, value, length_type, length)
#define lttng_ust_field_sequence_nowrite(type, name, value, length_type, length)        \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NOWRITE(TRACELIGHT__PLAIN), type, name, value, \
			     length_type, length)
#define lttng_ust_field_sequence_nowrite_hex(type, name, value, length_type, length)               \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NOWRITE(TRACELIGHT__HEX), type, name, value, length_type, \
			     length)
#define lttng_ust_field_sequence_network_nowrite(type, name, value, length_type, length)           \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NOWRITE(TRACELIGHT__NET), type, name, value, length_type, \
			     length)
#define lttng_ust_field_sequence_network_nowrite_hex(type, name, value, length_type, length) \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NOWRITE(TRACELIGHT__NET_HEX), type, name, value,    \
			     length_type, length)
#define lttng_ust_field_sequence_text_nowrite(type, name, value, length_type, length)     \
	TRACELIGHT__SEQUENCE(TRACELIGHT__NOWRITE(TRACELIGHT__AS_TEXT), type, name, value, \
			     length_type, length)

#define lttng_ust_field_unused(value) TRACELIGHT__UNUSED(value)
#define lttng_ust_field_unused_nowrite(value) TRACELIGHT__UNUSED(value)

/* The entries of an enumeration. */
#define lttng_ust_field_enum_value(label, value) { label, (uint64_t)(value), (uint64_t)(value), 0 },
#define lttng_ust_field_enum_range(label, low, high) \
	{ label, (uint64_t)(low), (uint64_t)(high), 0 },
#define lttng_ust_field_enum_auto(label) { label, 0, 0, 1 },

#endif
