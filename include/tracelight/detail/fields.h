/*
 * How a provider's field list becomes a description and a probe.
 *
 * Each field macro gives a tuple, (kind, flags, "name", ...), so a field list is a run of tuples.
 * Two macros that hand over to each other walk along it, and the kind picks what each tuple gives.
 */
#ifndef TRACELIGHT_DETAIL_FIELDS_H
#define TRACELIGHT_DETAIL_FIELDS_H
#pragma GCC system_header

#include <tracelight/detail/slots.h>

#ifdef __cplusplus
extern "C++" {
#include <type_traits>
}
#define TRACELIGHT__SIGN(type) (std::is_signed<type>::value ? TRACELIGHT_ABI_SIGNED : 0)
#else
#define TRACELIGHT__SIGN(type) ((type)-1 < (type)1 ? TRACELIGHT_ABI_SIGNED : 0)
#endif

/* Flags that a tuple can carry. */
#define TRACELIGHT__PLAIN 0
#define TRACELIGHT__HEX TRACELIGHT_ABI_HEX
#define TRACELIGHT__NET TRACELIGHT_ABI_NETWORK
#define TRACELIGHT__NET_HEX (TRACELIGHT_ABI_NETWORK | TRACELIGHT_ABI_HEX)
#define TRACELIGHT__AS_TEXT TRACELIGHT_ABI_TEXT
#define TRACELIGHT__NOWRITE(flags) (TRACELIGHT_ABI_UNWRITTEN | (flags))

#define TRACELIGHT__INTEGER(flags, type, name, value) \
	(tracelight__integer, flags, #name, type, NULL, (value))
#define TRACELIGHT__ENUM(flags, provider, labels, type, name, value)                         \
	(tracelight__integer, flags, #name, type, tracelight_labels_##provider##___##labels, \
	 (value))
#define TRACELIGHT__FLOAT(flags, type, name, value) (tracelight__float, flags, #name, type, (value))
#define TRACELIGHT__STRING(flags, name, value) (tracelight__string, flags, #name, (value))
#define TRACELIGHT__ARRAY(flags, type, name, value, count) \
	(tracelight__array, flags, #name, type, (value), (count))
#define TRACELIGHT__SEQUENCE(flags, type, name, value, length_type, length) \
	(tracelight__sequence, flags, #name, type, (value), length_type, (length))
#define TRACELIGHT__UNUSED(value) (tracelight__unused, 0, (value))

#define TRACELIGHT__WALK(...) TRACELIGHT__WALK_(__VA_ARGS__)
#define TRACELIGHT__WALK_(...) __VA_ARGS__##_END

/* The number of fields. */
#define TRACELIGHT__TALLY(fields) (0 TRACELIGHT__WALK(TRACELIGHT__TALLY_A fields))
#define TRACELIGHT__TALLY_A(...) +1 TRACELIGHT__TALLY_B
#define TRACELIGHT__TALLY_B(...) +1 TRACELIGHT__TALLY_A
#define TRACELIGHT__TALLY_A_END
#define TRACELIGHT__TALLY_B_END

/* Initializers of struct tracelight_abi_field. */
#define TRACELIGHT__DESCRIBE(fields) TRACELIGHT__WALK(TRACELIGHT__DESCRIBE_A fields)
#define TRACELIGHT__DESCRIBE_A(kind, ...) kind##_describe(__VA_ARGS__) TRACELIGHT__DESCRIBE_B
#define TRACELIGHT__DESCRIBE_B(kind, ...) kind##_describe(__VA_ARGS__) TRACELIGHT__DESCRIBE_A
#define TRACELIGHT__DESCRIBE_A_END
#define TRACELIGHT__DESCRIBE_B_END

#define tracelight__integer_describe(flags, name, type, labels, value) \
	{ name, TRACELIGHT_ABI_INTEGER, sizeof(type), (flags) | TRACELIGHT__SIGN(type), 0, labels },
#define tracelight__float_describe(flags, name, type, value) \
	{ name, TRACELIGHT_ABI_FLOAT, sizeof(type) == 4 ? 4 : 8, flags, 0, NULL },
#define tracelight__string_describe(flags, name, value) \
	{ name, TRACELIGHT_ABI_STRING, 1, flags, 0, NULL },
#define tracelight__array_describe(flags, name, type, value, count) \
	{ name, TRACELIGHT_ABI_ARRAY, sizeof(type), (flags) | TRACELIGHT__SIGN(type), count, NULL },
#define tracelight__sequence_describe(flags, name, type, value, length_type, length)                \
	{ "_" name "_length",                                                                       \
	  TRACELIGHT_ABI_INTEGER,                                                                   \
	  sizeof(length_type),                                                                      \
	  (flags)&TRACELIGHT_ABI_UNWRITTEN,                                                         \
	  0,                                                                                        \
	  NULL },                                                                                   \
		{ name, TRACELIGHT_ABI_SEQUENCE, sizeof(type), (flags) | TRACELIGHT__SIGN(type), 0, \
		  NULL },
#define tracelight__unused_describe(flags, value)

/*
 * Expressions, each followed by a comma, that lay out the fields whose UNWRITTEN flag equals
 * tracelight__round. Being one expression with the call to emit, they keep C++ temporaries alive.
 */
#define TRACELIGHT__PUT(fields) TRACELIGHT__WALK(TRACELIGHT__PUT_A fields)
#define TRACELIGHT__PUT_A(...) TRACELIGHT__PUT_ONE(__VA_ARGS__), TRACELIGHT__PUT_B
#define TRACELIGHT__PUT_B(...) TRACELIGHT__PUT_ONE(__VA_ARGS__), TRACELIGHT__PUT_A
#define TRACELIGHT__PUT_A_END
#define TRACELIGHT__PUT_B_END
#define TRACELIGHT__PUT_ONE(kind, flags, ...)                                                     \
	(((flags)&TRACELIGHT_ABI_UNWRITTEN) == tracelight__round ? kind##_put(flags, __VA_ARGS__) \
								 : (void)0)

#define tracelight__integer_put(flags, name, type, labels, value) \
	tracelight__put_integer(&tracelight__at, (uint64_t)(type)value, sizeof(type))
#define tracelight__float_put(flags, name, type, value) \
	tracelight__put_float(&tracelight__at, (type)value, sizeof(type))
#define tracelight__string_put(flags, name, value) \
	tracelight__put_string(&tracelight__at, (const char *)value)
#define tracelight__array_put(flags, name, type, value, count) \
	tracelight__put_array(&tracelight__at, (const void *)value, count, sizeof(type), flags)
#define tracelight__sequence_put(flags, name, type, value, length_type, length)                    \
	tracelight__put_sequence(&tracelight__at, (const void *)value,                             \
				 (uint64_t)(length_type)length, sizeof(length_type), sizeof(type), \
				 flags)
#define tracelight__unused_put(flags, value) (void)value

#endif
